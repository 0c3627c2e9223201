berth_library(server
  SOURCES
    allocations.cpp bookkeeping.cpp collector.cpp deployment_watcher.cpp deployments.cpp edit.cpp
    evaluations.cpp evaluator.cpp garbage.cpp heartbeats.cpp jobs.cpp namespaces.cpp nodes.cpp
    rollout.cpp server.cpp sessions.cpp slices.cpp
  USES protocol store
  PRIVATE_USES scheduler)
