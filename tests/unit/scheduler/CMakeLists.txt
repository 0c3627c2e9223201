berth_test(scheduler USES scheduler)
