berth_library(consul USES base client model net runtime)
