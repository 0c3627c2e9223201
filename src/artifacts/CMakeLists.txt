# libcurl and libarchive give only their headers here: the fetching process loads them when it needs them.
berth_library(artifacts USES base client model runtime shim PRIVATE_USES drivers host OpenSSL::Crypto ${CMAKE_DL_LIBS})
