berth_library(netaddr
  SOURCES functions.cpp interface.cpp network.cpp template.cpp
  USES base
  PRIVATE_USES deps::re2)
