berth_library(acl USES base model PRIVATE_USES hcl)
