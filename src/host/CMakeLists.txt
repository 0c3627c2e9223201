berth_library(host USES base client drivers model netaddr runtime)
