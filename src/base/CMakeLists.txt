berth_library(base USES fmt::fmt PRIVATE_USES Boost::json)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS BERTH_VERSION="${PROJECT_VERSION}")
berth_optimize_for_speed(json_writer.cpp)
