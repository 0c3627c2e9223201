berth_test(host USES host net support)
