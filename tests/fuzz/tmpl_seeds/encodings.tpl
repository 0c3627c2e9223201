{{ $v := parseJSON `{"a":[1,{"b":"x y\n"}],"c":{}}` }}{{ toYAML $v | parseYAML }}{{ toTOML $v }}{{ mergeMap $v $v | toJSONPretty }}
