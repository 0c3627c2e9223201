{{ printf "%-5d|%+.2f|%#v|%[1]*x|%q|%U" 3 1.5 (sprig_dict "a" nil) }}{{ html "<" | js | urlquery }}
