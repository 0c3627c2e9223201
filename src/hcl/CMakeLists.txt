berth_library(hcl USES base
  PRIVATE_USES Boost::headers OpenSSL::Crypto deps::crypt deps::re2 deps::utf8proc deps::yaml-cpp)
