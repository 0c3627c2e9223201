berth_test(local_plugin USES host local_plugin net support)
