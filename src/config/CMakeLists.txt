berth_library(config USES base hcl netaddr PRIVATE_USES dns model)
