berth_test(agent USES agent)
