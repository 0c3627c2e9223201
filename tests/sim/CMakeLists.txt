berth_test(sim USES simulator why)
