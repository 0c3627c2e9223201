berth_test(shim USES shim support)
