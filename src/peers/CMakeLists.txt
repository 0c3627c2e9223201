berth_library(peers USES protocol replication server)
