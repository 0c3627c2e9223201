berth_library(host
  SOURCES
    alloc_directories.cpp
    cgroups.cpp
    cloud_fingerprint.cpp
    confined_path.cpp
    file_access.cpp
    file_readers.cpp
    fingerprint.cpp
    machine.cpp
    network_fingerprint.cpp
    remove_tree.cpp
  USES base client drivers model netaddr runtime)
