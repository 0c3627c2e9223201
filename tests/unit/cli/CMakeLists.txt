berth_test(cli USES cli)
