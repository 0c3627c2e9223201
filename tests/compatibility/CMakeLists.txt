berth_test(compatibility USES agent support)
target_sources(compatibility_test PRIVATE ../unit/server/harness.cpp)
target_include_directories(compatibility_test PRIVATE ../unit)
