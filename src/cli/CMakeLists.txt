berth_library(cli USES base hcl jobspec model net runtime PRIVATE_USES protocol tzdb Threads::Threads)
