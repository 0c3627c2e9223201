berth_library(scheduler USES store PRIVATE_USES deps::re2)
