berth_library(runtime SOURCES exchange.cpp USES base)
