berth_test(crypto USES crypto support)
