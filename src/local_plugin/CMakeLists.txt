berth_library(local_plugin USES base csi model runtime PRIVATE_USES csi_grpc host net)
