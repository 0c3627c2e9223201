berth_test(api
  SOURCES
    file_routes_test.cpp
    filter_test.cpp
  USES api host support)
