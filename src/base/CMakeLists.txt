berth_library(base HOT USES fmt::fmt PRIVATE_USES Boost::json)
target_compile_definitions(base PRIVATE BERTH_VERSION="${PROJECT_VERSION}")
