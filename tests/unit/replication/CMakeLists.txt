berth_test(replication USES replication store support)
