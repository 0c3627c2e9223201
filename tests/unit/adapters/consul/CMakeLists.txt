berth_test(consul USES consul support)
