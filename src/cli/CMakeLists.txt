berth_library(cli USES base hcl jobspec model net runtime PRIVATE_USES acl protocol tzdb Threads::Threads)
