#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "model/csi_plugin.hpp"

// A CSI plugin as the API shows it.
namespace berth {

// A row of GET /v1/plugins.
struct CsiPluginStub {
  std::string id;
  std::string provider;
  std::string version;
  bool controller_required = false;
  int controllers_healthy = 0;
  int controllers_expected = 0;
  int nodes_healthy = 0;
  int nodes_expected = 0;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  Timestamp create_time;
  Timestamp modify_time;
};
BOOST_DESCRIBE_STRUCT(CsiPluginStub, (),
                      (id, provider, version, controller_required, controllers_healthy, controllers_expected,
                       nodes_healthy, nodes_expected, create_index, modify_index, create_time, modify_time))
BERTH_FIELD(CsiPluginStub, create_time, .unix_nanos = true)
BERTH_FIELD(CsiPluginStub, modify_time, .unix_nanos = true)

// What GET /v1/plugin/csi/ID adds to that, beside its Allocations. Both go by node ID.
struct CsiPluginInstances {
  std::map<std::string, CsiInfo> controllers;
  std::map<std::string, CsiInfo> nodes;
};
BOOST_DESCRIBE_STRUCT(CsiPluginInstances, (), (controllers, nodes))

}  // namespace berth
