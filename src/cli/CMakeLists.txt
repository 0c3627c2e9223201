berth_library(cli USES base hcl importer jobspec model net runtime PRIVATE_USES acl protocol snapshot tmpl tzdb Threads::Threads)
