berth_library(csi USES base model runtime)
