# A whole server on fakes, driven through its API and its protocol.
berth_test(server
  SOURCES deployment_test.cpp durability_test.cpp garbage_test.cpp harness.cpp held_rollout_test.cpp job_test.cpp node_test.cpp query_test.cpp
  USES api server support)
