berth_library(netaddr USES base PRIVATE_USES deps::re2)
