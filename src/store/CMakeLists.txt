berth_library(store HOT USES model runtime deps::absl_btree PRIVATE_USES volumes)
