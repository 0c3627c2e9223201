# A whole server on fakes, driven through its API and its protocol.
berth_test(server USES api server support)
