berth_library(protocol HOT USES model runtime PRIVATE_USES OpenSSL::Crypto)
