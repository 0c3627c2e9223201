berth_library(scheduler
  SOURCES demand.cpp draft.cpp feasibility.cpp fit.cpp matcher.cpp metrics.cpp placer.cpp placing.cpp ports.cpp
          ranking.cpp reconcile.cpp reconcile_counted.cpp reconcile_per_node.cpp reschedule.cpp rollout.cpp
          scheduler.cpp
  USES store
  PRIVATE_USES deps::re2)
