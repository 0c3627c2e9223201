set(BERTH_OPTIMIZE "-Os" CACHE STRING "Optimisation flag for the product; tests always use -O0")
option(BERTH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "Berth is built with Clang. Run ./dev build, or cmake --preset release.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

# Most of a file's time goes to the model's headers, which a batch of files reads only once.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()

# Designated initialisers that leave fields at their defaults are the house style.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers
                    -Wno-missing-designated-field-initializers)
add_compile_options(-ffunction-sections -fdata-sections -fno-omit-frame-pointer
                    "SHELL:-Xclang -fno-pch-timestamp")
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fuse-ld=mold -Wl,--gc-sections -Wl,--as-needed)

if(BERTH_SANITIZE)
  set(BERTH_SANITIZER_FLAGS -fsanitize=address,undefined -fno-sanitize-recover=all -gline-tables-only)
endif()
