# Whole clusters on one thread: the real servers and clients over a made-up clock, network, disk and provider.
berth_library(simulator EXCEPT main.cpp USES api client jobspec peers server support)
target_sources(simulator PRIVATE ../unit/client/fakes.cpp)
target_include_directories(simulator PUBLIC ../unit)

add_executable(berth-sim main.cpp)
berth_compile_as(berth-sim product_pch ${BERTH_OPTIMIZE})
set_target_properties(berth-sim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
target_link_libraries(berth-sim PRIVATE simulator)
