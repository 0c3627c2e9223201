berth_library(client USES base csi drivers model protocol runtime volumes PRIVATE_USES hcl)
