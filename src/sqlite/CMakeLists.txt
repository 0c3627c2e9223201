berth_library(sqlite USES runtime PRIVATE_USES deps::sqlite3 m)
