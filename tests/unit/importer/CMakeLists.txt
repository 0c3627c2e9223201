berth_test(importer USES importer)
