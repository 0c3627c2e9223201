berth_library(net HOT USES runtime PRIVATE_USES Boost::headers OpenSSL::SSL Threads::Threads)
