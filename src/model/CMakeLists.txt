berth_library(model HOT USES base PRIVATE_USES tmpl deps::re2)
