berth_library(snapshot USES runtime PRIVATE_USES OpenSSL::Crypto deps::z)
