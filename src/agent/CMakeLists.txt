# spdlog is used through its headers alone, and fmt through static_fmt.cpp, so that neither is loaded at start.
berth_library(agent EXCEPT main.cpp static_fmt.cpp
  USES api artifacts cli client cni config consul crypto csi_grpc dns docker drivers etcd host local_plugin net peers
       probes server sqlite tzdb vault)
berth_use_allocator(agent)
# Alone, so that a change to the web interface compiles nothing else again.
set_source_files_properties(web_interface.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON OBJECT_DEPENDS ${BERTH_UI_DIR}/ui_files.inc)
target_include_directories(agent PRIVATE ${BERTH_UI_DIR})
add_dependencies(agent ui_files)
add_dependencies(generated_headers ui_files)

add_executable(berth main.cpp static_fmt.cpp)
berth_compile_as(berth product_pch ${BERTH_OPTIMIZE})
target_link_libraries(berth PRIVATE agent)
target_link_options(berth PRIVATE -static-libstdc++ -static-libgcc)
# gRPC has hundreds of static initialisers. Kept together, they page in little of its code at each start.
target_link_options(berth PRIVATE -Wl,-z,keep-text-section-prefix)
add_dependencies(berth berth-shim)
