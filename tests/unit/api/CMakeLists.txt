berth_test(api USES api host support)
target_sources(api_test PRIVATE ../client/fakes.cpp)
target_include_directories(api_test PRIVATE ..)
