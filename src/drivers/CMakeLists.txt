berth_library(drivers
  SOURCES accounts.cpp raw_exec.cpp raw_exec_config.cpp run_end.cpp run_files.cpp shim_launch.cpp
          shim_runs.cpp strays.cpp
  USES base model runtime shim)
add_dependencies(drivers berth-shim)
