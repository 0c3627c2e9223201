berth_library(protocol USES model runtime PRIVATE_USES OpenSSL::Crypto)
