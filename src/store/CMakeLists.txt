berth_library(store USES model runtime)
