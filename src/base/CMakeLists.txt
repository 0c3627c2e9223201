berth_library(base
  SOURCES assert.cpp base64.cpp diagnostic.cpp fields.cpp json.cpp json_reader.cpp json_writer.cpp log.cpp
          random.cpp suggest.cpp text.cpp time.cpp utf8.cpp version.cpp
  USES fmt::fmt
  PRIVATE_USES Boost::json)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS BERTH_VERSION="${PROJECT_VERSION}")
berth_optimize_for_speed(json_writer.cpp)
