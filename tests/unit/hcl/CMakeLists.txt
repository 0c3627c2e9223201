berth_test(hcl USES hcl deps::rapidcheck deps::crypt OpenSSL::Crypto)
target_compile_definitions(hcl_test PRIVATE CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases")
