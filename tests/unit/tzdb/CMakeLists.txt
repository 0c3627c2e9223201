berth_test(tzdb USES tzdb)
