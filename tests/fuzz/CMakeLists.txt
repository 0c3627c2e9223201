if(NOT BERTH_SANITIZE)
  return()
endif()

# The sanitizers' runtime has stand-ins for the coverage hooks, so other programs still link.
set(coverage -fsanitize=fuzzer-no-link)
berth_precompiled(fuzz_pch ${CMAKE_SOURCE_DIR}/cmake/product_pch.hpp "${BERTH_OPTIMIZE};${coverage}")
target_compile_options(hcl PRIVATE ${coverage})
set_target_properties(hcl PROPERTIES PRECOMPILE_HEADERS_REUSE_FROM fuzz_pch)

add_executable(hcl_fuzz hcl_fuzz.cpp)
berth_compile_as(hcl_fuzz product_pch ${BERTH_OPTIMIZE})
set_target_properties(hcl_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
target_link_options(hcl_fuzz PRIVATE -fsanitize=fuzzer)
target_link_libraries(hcl_fuzz PRIVATE hcl)

# New inputs go to the first folder, so the seeds stay as they are.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/found)
add_test(NAME hcl_fuzz
         COMMAND hcl_fuzz -seed=1 -max_total_time=60 -max_len=2048 -timeout=30
                 -dict=${CMAKE_CURRENT_SOURCE_DIR}/hcl.dict found ${CMAKE_CURRENT_SOURCE_DIR}/seeds)
