berth_test(peers USES peers support)
