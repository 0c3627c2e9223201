berth_library(server USES acl csi protocol store volumes PRIVATE_USES scheduler)
