berth_test(protocol USES protocol support)
