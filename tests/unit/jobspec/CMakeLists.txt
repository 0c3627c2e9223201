berth_test(jobspec USES jobspec)
