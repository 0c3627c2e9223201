berth_test(base USES base)
