berth_library(protocol SOURCES channel.cpp codec.cpp tunnel.cpp USES model runtime)
