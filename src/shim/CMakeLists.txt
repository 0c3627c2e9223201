# What the agent shares with the shim.
set(shared_sources descriptor.cpp log_files.cpp processes.cpp record.cpp)
berth_library(shim SOURCES ${shared_sources})

# There is one per task, so it is static and small in every kind of build, and has no sanitizer.
add_executable(berth-shim ${shared_sources} main.cpp spawn.cpp supervisor.cpp)
berth_export_headers(berth-shim shim)
target_compile_options(berth-shim PRIVATE -Os -fno-exceptions -fno-rtti)
target_link_options(berth-shim PRIVATE -static)
