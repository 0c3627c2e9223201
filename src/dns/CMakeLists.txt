berth_library(dns USES base model PRIVATE_USES netaddr)
