berth_library(sqlite
  SOURCES connection.cpp database_file.cpp storage.cpp tables.cpp
  USES runtime
  PRIVATE_USES deps::sqlite3 m)
