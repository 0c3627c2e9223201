# spdlog is used through its headers alone, and fmt through static_fmt.cpp, so that neither is loaded at start.
berth_library(agent EXCEPT main.cpp static_fmt.cpp
  USES api artifacts cli client cni config consul crypto csi_grpc dns docker drivers etcd host local_plugin net peers
       probes server sqlite tzdb vault)

add_executable(berth main.cpp static_fmt.cpp)
berth_compile_as(berth product_pch ${BERTH_OPTIMIZE})
target_link_libraries(berth PRIVATE agent)
target_link_options(berth PRIVATE -static-libstdc++ -static-libgcc)
# gRPC has hundreds of static initialisers. Kept together, they page in little of its code at each start.
target_link_options(berth PRIVATE -Wl,-z,keep-text-section-prefix)
add_dependencies(berth berth-shim)
