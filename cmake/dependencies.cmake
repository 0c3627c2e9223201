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

foreach(name absl_time_zone crypt jemalloc protobuf-lite rapidcheck re2 seccomp spdlog sqlite3 utf8proc yaml-cpp z)
  berth_find_library(${name})
endforeach()

# Abseil's B-trees are in its headers, but for their assertions.
berth_find_library(absl_raw_logging_internal)
add_library(deps::absl_btree ALIAS deps::absl_raw_logging_internal)

find_program(BERTH_PROTOC protoc REQUIRED)

# gRPC's C core without TLS. Its own CMake package would link it, and all of Abseil, as shared libraries.
find_library(BERTH_LIB_grpc libgrpc_unsecure.a REQUIRED)
cmake_path(GET BERTH_LIB_grpc PARENT_PATH archive_dir)
file(GLOB grpc_archives ${archive_dir}/libabsl_*.a)
foreach(name address_sorting cares gpr upb)
  list(APPEND grpc_archives ${archive_dir}/lib${name}.a)
endforeach()
add_library(deps::grpc INTERFACE IMPORTED)
target_link_libraries(deps::grpc INTERFACE ${BERTH_LIB_grpc} ${grpc_archives} deps::re2 deps::z)
