berth_library(probes USES client net PRIVATE_USES csi_grpc deps::grpc)
