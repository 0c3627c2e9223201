berth_library(importer USES base model PRIVATE_USES acl jobspec)
