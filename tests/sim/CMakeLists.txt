# Whole clusters on one thread: the real server and clients over a made-up clock, network, disk and provider.
berth_test(sim USES api client jobspec server support why)
target_sources(sim_test PRIVATE ../unit/client/fakes.cpp)
target_include_directories(sim_test PRIVATE ../unit)
