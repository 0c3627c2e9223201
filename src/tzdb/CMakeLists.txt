berth_library(tzdb USES model PRIVATE_USES deps::absl_time_zone)
