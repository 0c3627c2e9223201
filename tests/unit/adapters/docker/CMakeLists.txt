berth_test(docker USES docker support)
