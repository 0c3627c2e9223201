berth_test(drivers USES drivers host net support)
target_compile_definitions(drivers_test PRIVATE BERTH_SHIM="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/berth-shim")
