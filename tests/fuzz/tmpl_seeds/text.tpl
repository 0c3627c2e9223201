{{ regexReplaceAll "(a)*" "${1}" "banana" | sprig_snakecase | sprig_wrap 3 | sprig_abbrevboth 5 7 }}{{ sprig_urlParse "a://b/c?d" | sprig_urlJoin }}{{ sprig_semverCompare "^1.2 || 3 - 4" "1.2.3-a" }}
