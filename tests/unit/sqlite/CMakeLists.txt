berth_test(sqlite SOURCES storage_test.cpp USES sqlite support)
