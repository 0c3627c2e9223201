berth_test(host USES host support)
