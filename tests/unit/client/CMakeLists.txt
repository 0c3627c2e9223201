berth_test(client USES client support)
