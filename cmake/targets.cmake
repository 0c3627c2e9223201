function(berth_add_folder folder)
  if(EXISTS ${CMAKE_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endfunction()

# A target that exists only to precompile HEADER for others that share its flags.
function(berth_precompiled name header optimize)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_precompile_headers(${name} PRIVATE ${header})
  target_compile_options(${name} PRIVATE ${optimize} ${BERTH_SANITIZER_FLAGS})
  target_link_libraries(${name} PRIVATE fmt::fmt)
endfunction()

berth_precompiled(product_pch ${CMAKE_SOURCE_DIR}/cmake/product_pch.hpp ${BERTH_OPTIMIZE})
string(REPLACE -Os -O2 BERTH_OPTIMIZE_HOT ${BERTH_OPTIMIZE})
berth_precompiled(hot_pch ${CMAKE_SOURCE_DIR}/cmake/product_pch.hpp ${BERTH_OPTIMIZE_HOT})
berth_precompiled(test_pch ${CMAKE_SOURCE_DIR}/cmake/test_pch.hpp -O0)
target_link_libraries(test_pch PRIVATE GTest::gmock)

function(berth_compile_as target pch optimize)
  target_precompile_headers(${target} REUSE_FROM ${pch})
  target_compile_options(${target} PRIVATE ${optimize} ${BERTH_SANITIZER_FLAGS})
  target_link_options(${target} PRIVATE ${BERTH_SANITIZER_FLAGS})
  target_link_libraries(${target} PRIVATE fmt::fmt)
endfunction()

# Makes "NAME/file.hpp" reachable only by targets that link this one, so that an include across a
# forbidden layer fails to compile.
function(berth_export_headers target name)
  set(root ${CMAKE_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${name} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${root})
endfunction()

# The sources in and below the current folder, but for those named.
function(berth_find_sources result)
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cpp)
  list(REMOVE_ITEM sources ${ARGN})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# berth_library(NAME [HOT] [EXCEPT sources] [USES libraries its headers need] [PRIVATE_USES others])
# HOT is for those that every allocation passes through, which are built for speed and not for size.
function(berth_library name)
  cmake_parse_arguments(ARG "HOT" "" "EXCEPT;USES;PRIVATE_USES" ${ARGN})
  berth_find_sources(sources ${ARG_EXCEPT})
  add_library(${name} STATIC ${sources})
  berth_export_headers(${name} ${name})
  if(ARG_HOT)
    berth_compile_as(${name} hot_pch ${BERTH_OPTIMIZE_HOT})
  else()
    berth_compile_as(${name} product_pch ${BERTH_OPTIMIZE})
  endif()
  target_link_libraries(${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE_USES})
endfunction()

# jemalloc, but for the sanitizers, which bring their own.
function(berth_use_allocator target)
  if(NOT BERTH_SANITIZE)
    target_link_libraries(${target} PRIVATE deps::jemalloc m)
    target_link_options(${target} PUBLIC -Wl,--undefined=malloc)
  endif()
endfunction()

# For single sources of other libraries, where a profile shows that -O2 pays.
function(berth_optimize_for_speed)
  if(BERTH_OPTIMIZE STREQUAL "-Os")
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
  endif()
endfunction()

# berth_test(NAME USES ...) builds tests/NAME_test in the build folder.
function(berth_test name)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  berth_find_sources(sources)
  add_executable(${name}_test ${sources})
  berth_compile_as(${name}_test test_pch -O0)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${ARG_USES} GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1 WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()
