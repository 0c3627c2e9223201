a = format("%05.1f %#x %[1]g %-4[3]q %v", 1 / 3, 255, "é", [1])
b = regex_replace(substr(title("ab cd"), -4, 3), "(?P<n>b*)", "$${n}$1")
c = formatdate("EEE MMM 'o''c' ZZZ", timeadd("2020-02-29T01:02:03.5+01:00", "-1h"))
d = [cidrsubnets("fd00::/16", 4, 8), cidrhost("10.0.0.0/8", -1), cidrsubnet("::/0", 64, 1)]
e = [pow(2, 0.5) % 0.3, parseint("zz", 36), uuidv5("dns", trim(indent(2, "a\nb"), "a"))]
