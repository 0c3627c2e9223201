berth_library(client
  SOURCES alloc_rules.cpp alloc_runner.cpp alloc_state.cpp alloc_table.cpp client.cpp environment.cpp
          hcl_templates.cpp health.cpp hooks.cpp interpolation.cpp leftovers.cpp local_store.cpp outbox.cpp
          session.cpp task_events.cpp task_rules.cpp task_run.cpp
  USES base drivers model protocol runtime
  PRIVATE_USES hcl)
