berth_test(store USES store support)
