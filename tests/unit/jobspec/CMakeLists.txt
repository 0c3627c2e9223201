berth_test(jobspec SOURCES job_file_test.cpp validation_test.cpp USES jobspec)
