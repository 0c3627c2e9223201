berth_library(server USES acl csi protocol snapshot store volumes PRIVATE_USES scheduler)
