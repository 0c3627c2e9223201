berth_library(server HOT USES acl csi protocol snapshot store volumes PRIVATE_USES scheduler)
