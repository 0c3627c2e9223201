berth_library(client USES base drivers model protocol runtime PRIVATE_USES hcl)
