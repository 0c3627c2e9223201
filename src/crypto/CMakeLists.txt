berth_library(crypto USES runtime PRIVATE_USES OpenSSL::Crypto)
