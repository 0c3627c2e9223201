berth_test(net USES net support OpenSSL::SSL)
