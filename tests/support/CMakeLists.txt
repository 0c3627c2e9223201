add_library(support STATIC fake_crypto.cpp fake_etcd.cpp fake_executor.cpp fake_link.cpp fake_storage.cpp)
berth_export_headers(support support)
berth_compile_as(support product_pch ${BERTH_OPTIMIZE})
target_link_libraries(support PUBLIC replication runtime)
