if(NOT BERTH_SANITIZE)
  return()
endif()

# The sanitizers' runtime has stand-ins for the coverage hooks, so other programs still link.
set(coverage -fsanitize=fuzzer-no-link)
berth_precompiled(fuzz_pch ${CMAKE_SOURCE_DIR}/cmake/product_pch.hpp "${BERTH_OPTIMIZE};${coverage}")

# NAME_fuzz.cpp with NAME.dict, for the library NAME.
function(berth_fuzzer name seeds)
  target_compile_options(${name} PRIVATE ${coverage})
  set_target_properties(${name} PROPERTIES PRECOMPILE_HEADERS_REUSE_FROM fuzz_pch)

  add_executable(${name}_fuzz ${name}_fuzz.cpp)
  berth_compile_as(${name}_fuzz product_pch ${BERTH_OPTIMIZE})
  set_target_properties(${name}_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
  target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${name}_fuzz PRIVATE ${name})

  # New inputs go to the first folder, so the seeds stay as they are.
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name}_found)
  add_test(NAME ${name}_fuzz
           COMMAND ${name}_fuzz -seed=1 -max_total_time=60 -max_len=2048 -timeout=30
                   -dict=${CMAKE_CURRENT_SOURCE_DIR}/${name}.dict
                   ${name}_found ${CMAKE_CURRENT_SOURCE_DIR}/${seeds})
endfunction()

berth_fuzzer(hcl seeds)
berth_fuzzer(tmpl tmpl_seeds)
