berth_test(config USES config)
