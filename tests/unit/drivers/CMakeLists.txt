berth_test(drivers SOURCES raw_exec_config_test.cpp raw_exec_test.cpp USES drivers host net support)
set_source_files_properties(raw_exec_test.cpp
  PROPERTIES COMPILE_DEFINITIONS BERTH_SHIM="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/berth-shim")
