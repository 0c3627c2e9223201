berth_test(net USES net)
