berth_library(model USES base PRIVATE_USES deps::re2)
