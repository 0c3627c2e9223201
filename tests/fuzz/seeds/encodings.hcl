a = yamlencode(yamldecode(<<E
a: &x {b: [1, 0x1f, 2001-01-02, !!str no]}
c:
  <<: *x
  d: |
    text
E
))
b = jsondecode("{\"a\":[1e3,null,\"\\u00e9\"]}")
c = csvdecode("a,b\n1,\"x\"\"y\"\n")
