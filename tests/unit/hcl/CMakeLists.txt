berth_test(hcl USES hcl deps::rapidcheck deps::crypt OpenSSL::Crypto)
set_source_files_properties(cases_test.cpp PROPERTIES COMPILE_DEFINITIONS CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases")
