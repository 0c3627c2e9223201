berth_library(protocol USES model runtime)
