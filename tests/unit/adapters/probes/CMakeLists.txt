berth_test(probes USES probes)
