berth_test(vault USES vault support)
