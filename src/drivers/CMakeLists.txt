berth_library(drivers USES base model runtime shim PRIVATE_USES deps::seccomp)
add_dependencies(drivers berth-shim)
