cmake_minimum_required(VERSION 3.25)
project(berth VERSION 0.1.0 LANGUAGES CXX)

include(cmake/options.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# In dependency order: a library may use only those before it.
set(BERTH_LIBRARIES
    base runtime netaddr hcl tmpl model acl dns tzdb csi volumes jobspec snapshot store scheduler protocol shim drivers
    server why replication peers client host sqlite crypto net adapters/cni adapters/consul adapters/csi adapters/docker
    adapters/etcd adapters/probes adapters/vault local_plugin artifacts api config importer cli agent)

enable_testing()
add_subdirectory(ui)
foreach(folder IN LISTS BERTH_LIBRARIES)
  berth_add_folder(src/${folder})
endforeach()
berth_add_folder(tests/support)
foreach(folder IN LISTS BERTH_LIBRARIES)
  berth_add_folder(tests/unit/${folder})
endforeach()
berth_add_folder(tests/simulator)
berth_add_folder(tests/compatibility)
berth_add_folder(tests/sim)
berth_add_folder(tests/fuzz)
berth_add_folder(packaging)
berth_add_folder(bench)
