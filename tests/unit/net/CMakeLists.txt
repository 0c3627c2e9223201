berth_test(net SOURCES event_loop_test.cpp http_test.cpp links_test.cpp USES net)
