berth_library(cli USES base hcl jobspec model net runtime PRIVATE_USES acl protocol snapshot tzdb Threads::Threads)
