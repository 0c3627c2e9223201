add_custom_command(OUTPUT csi.pb.cc csi.pb.h
  COMMAND ${BERTH_PROTOC} --cpp_out=. --proto_path=${CMAKE_CURRENT_SOURCE_DIR} csi.proto
  DEPENDS csi.proto)
add_custom_target(generated_headers DEPENDS csi.pb.h)
set_source_files_properties(csi.pb.cc PROPERTIES COMPILE_OPTIONS -w SKIP_PRECOMPILE_HEADERS ON)

berth_library(csi_grpc USES base csi model runtime PRIVATE_USES shim deps::grpc deps::protobuf-lite)
target_sources(csi_grpc PRIVATE csi.pb.cc)
target_include_directories(csi_grpc SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(csi_grpc generated_headers)
