berth_test(protocol SOURCES channel_test.cpp USES protocol support)
