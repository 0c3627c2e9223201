berth_test(cni USES cni support)
