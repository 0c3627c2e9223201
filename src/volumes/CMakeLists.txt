berth_library(volumes USES base csi model)
