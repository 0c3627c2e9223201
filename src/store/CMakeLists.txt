berth_library(store SOURCES change_set.cpp node_usage.cpp persistence.cpp state.cpp store.cpp watches.cpp USES model runtime)
