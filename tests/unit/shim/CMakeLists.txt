berth_test(shim SOURCES shim_test.cpp USES shim support)
