berth_test(model USES model)
