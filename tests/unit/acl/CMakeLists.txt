berth_test(acl USES acl)
