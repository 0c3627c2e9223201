berth_test(dns USES dns)
