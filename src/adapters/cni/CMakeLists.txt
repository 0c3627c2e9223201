berth_library(cni USES base client host model netaddr runtime PRIVATE_USES Threads::Threads)
