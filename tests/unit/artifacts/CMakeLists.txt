berth_test(artifacts USES artifacts support)
