# Static where Debian ships an archive: every shared library adds to the start of each command.
set(Boost_USE_STATIC_LIBS ON)
set(OPENSSL_USE_STATIC_LIBS ON)

find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED COMPONENTS json)
find_package(OpenSSL 3 REQUIRED)
find_package(fmt REQUIRED)
find_package(GTest REQUIRED)

# Defines deps::NAME for a library that has no CMake package worth loading.
function(berth_find_library name)
  find_library(BERTH_LIB_${name} NAMES lib${name}.a ${name} REQUIRED)
  add_library(deps::${name} INTERFACE IMPORTED)
  target_link_libraries(deps::${name} INTERFACE ${BERTH_LIB_${name}} Threads::Threads)
endfunction()

foreach(name crypt rapidcheck re2 seccomp spdlog sqlite3 utf8proc yaml-cpp z)
  berth_find_library(${name})
endforeach()
