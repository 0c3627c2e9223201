berth_library(server USES csi protocol store volumes PRIVATE_USES scheduler)
