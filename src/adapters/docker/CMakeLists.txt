berth_library(docker USES base drivers host model net netaddr runtime shim)
