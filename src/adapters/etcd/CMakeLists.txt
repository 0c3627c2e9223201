add_custom_command(OUTPUT etcd.pb.cc etcd.pb.h
  COMMAND ${BERTH_PROTOC} --cpp_out=. --proto_path=${CMAKE_CURRENT_SOURCE_DIR} etcd.proto
  DEPENDS etcd.proto)
add_custom_target(etcd_headers DEPENDS etcd.pb.h)
add_dependencies(generated_headers etcd_headers)
set_source_files_properties(etcd.pb.cc PROPERTIES COMPILE_OPTIONS -w SKIP_PRECOMPILE_HEADERS ON)

berth_library(etcd USES net replication PRIVATE_USES csi_grpc shim deps::grpc deps::protobuf-lite)
target_sources(etcd PRIVATE etcd.pb.cc)
target_include_directories(etcd SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(etcd etcd_headers)
