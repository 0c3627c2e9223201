berth_test(config SOURCES load_test.cpp support_test.cpp USES config)
