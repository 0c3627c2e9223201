berth_test(fingerprint SOURCES fingerprint_test.cpp USES host)
berth_test(alloc_directories SOURCES alloc_directories_test.cpp USES host support)
