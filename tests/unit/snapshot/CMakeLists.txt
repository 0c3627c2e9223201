berth_test(snapshot USES snapshot support)
