berth_library(api
  SOURCES
    agent_routes.cpp
    allocation_routes.cpp
    allocation_views.cpp
    client_routes.cpp
    deployment_routes.cpp
    evaluation_routes.cpp
    exchanges.cpp
    file_routes.cpp
    file_stream.cpp
    filter.cpp
    filter_parser.cpp
    forwarded_routes.cpp
    job_read_routes.cpp
    job_write_routes.cpp
    listing.cpp
    namespace_routes.cpp
    node_routes.cpp
    router.cpp
    search_routes.cpp
    server_routes.cpp
    unbuilt_routes.cpp
  USES client runtime server
  PRIVATE_USES host jobspec deps::re2)
berth_optimize_for_speed(allocation_views.cpp listing.cpp)
