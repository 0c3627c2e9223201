berth_library(model USES base PRIVATE_USES tmpl deps::re2)
