berth_test(agent SOURCES settings_test.cpp USES agent)
