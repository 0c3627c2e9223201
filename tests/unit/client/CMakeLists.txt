berth_test(client SOURCES environment_test.cpp fakes.cpp recovery_test.cpp tasks_test.cpp USES client support)
