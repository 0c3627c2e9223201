berth_test(netaddr SOURCES template_test.cpp USES netaddr)
