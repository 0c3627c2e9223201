berth_library(net USES runtime PRIVATE_USES Boost::headers OpenSSL::SSL Threads::Threads)
