berth_test(csi_grpc USES csi_grpc net support)
