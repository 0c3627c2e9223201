# The library is what the agent shares with the shim. program/ is the shim's alone.
file(GLOB_RECURSE program_sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS program/*.cpp)
berth_library(shim EXCEPT ${program_sources})

# There is one per task, so it is static and small in every kind of build, and has no sanitizer.
berth_find_sources(sources)
add_executable(berth-shim ${sources})
berth_export_headers(berth-shim shim)
target_compile_options(berth-shim PRIVATE -Os -fno-exceptions -fno-rtti)
target_link_options(berth-shim PRIVATE -static)
