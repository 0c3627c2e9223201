berth_library(api USES client drivers peers protocol runtime server PRIVATE_USES host jobspec why deps::re2)
berth_optimize_for_speed(allocation_views.cpp listing.cpp)
