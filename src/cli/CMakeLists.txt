berth_library(cli USES base hcl jobspec model runtime PRIVATE_USES net protocol tzdb Threads::Threads)
