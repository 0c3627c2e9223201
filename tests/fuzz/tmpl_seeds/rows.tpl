{{ service "t.a@b|any" | byMeta "m|int" }}{{ tree "a" | explode }}{{ tree "a" | byKey }}{{ nomadService 1 "k" "a" | byTag }}
===
[{"Key":"a/b/c","Value":"eA==","ID":"i","Tags":["t"],"Service":{"Meta":{"m":"1"}},"Checks":[{"Status":"warning"}]}]
