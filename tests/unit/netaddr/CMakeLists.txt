berth_test(netaddr USES netaddr)
