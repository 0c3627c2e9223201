berth_test(store SOURCES store_test.cpp USES store support)
