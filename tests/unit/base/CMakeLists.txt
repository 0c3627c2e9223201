berth_test(base SOURCES json_test.cpp text_test.cpp USES base)
