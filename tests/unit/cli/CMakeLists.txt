berth_test(cli SOURCES dispatch_test.cpp remote_test.cpp text_test.cpp views_test.cpp USES cli)
