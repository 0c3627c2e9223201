berth_library(runtime USES base)
