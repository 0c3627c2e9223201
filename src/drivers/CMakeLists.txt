berth_library(drivers USES base model runtime shim)
add_dependencies(drivers berth-shim)
