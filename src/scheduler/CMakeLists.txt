berth_library(scheduler HOT USES store PRIVATE_USES deps::re2)
