berth_library(vault USES base client model net runtime)
