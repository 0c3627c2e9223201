berth_library(server USES protocol store PRIVATE_USES scheduler)
