berth_test(sqlite USES sqlite support)
