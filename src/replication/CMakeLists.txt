berth_library(replication USES runtime PRIVATE_USES deps::z)
