berth_test(volumes USES volumes)
