berth_library(base USES fmt::fmt PRIVATE_USES Boost::json)
target_compile_definitions(base PRIVATE BERTH_VERSION="${PROJECT_VERSION}")
berth_optimize_for_speed(json.cpp json_reader.cpp json_writer.cpp)
