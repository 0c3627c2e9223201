berth_library(net USES runtime PRIVATE_USES Boost::headers Threads::Threads)
