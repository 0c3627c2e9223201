berth_test(api USES api host support)
