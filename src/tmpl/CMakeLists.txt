berth_library(tmpl USES base netaddr PRIVATE_USES OpenSSL::Crypto deps::re2 deps::utf8proc deps::yaml-cpp)
