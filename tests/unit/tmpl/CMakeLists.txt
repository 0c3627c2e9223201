berth_test(tmpl USES tmpl)
target_compile_definitions(tmpl_test PRIVATE CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases")
