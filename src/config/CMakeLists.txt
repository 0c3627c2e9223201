berth_library(config
  SOURCES addresses.cpp decode.cpp findings.cpp load.cpp merge.cpp scalars.cpp secrets.cpp show.cpp support.cpp
          validate.cpp
  USES base hcl netaddr
  PRIVATE_USES model)
