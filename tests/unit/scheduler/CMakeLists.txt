berth_test(scheduler
  SOURCES placement_test.cpp property_test.cpp reconcile_test.cpp rollout_test.cpp world.cpp
  USES scheduler)
