{{ define "t" }}{{ range $i, $e := . }}{{ if eq $i 1 }}{{ break }}{{ else if $e }}{{ $e }}{{ end }}{{ end }}{{ end }}
{{- /* c */ -}} {{ template "t" sprig_list 1.5 0x1f 2i }}{{ with $x := slice "abc" 1 }}{{ index $x 0 }}{{ end }}
