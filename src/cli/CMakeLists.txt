berth_library(cli USES base hcl jobspec model runtime PRIVATE_USES acl net protocol tzdb Threads::Threads)
