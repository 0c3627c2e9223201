berth_test(hcl
  SOURCES cases_test.cpp environment_test.cpp hcl1_test.cpp limits_test.cpp parser_test.cpp property_test.cpp
          support.cpp variables_test.cpp
  USES hcl deps::rapidcheck deps::crypt OpenSSL::Crypto)
set_source_files_properties(cases_test.cpp PROPERTIES COMPILE_DEFINITIONS CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases")
