#pragma once

#include <cstdint>
#include <string>

#include "base/fields.hpp"
#include "base/values.hpp"

namespace berth {

// A built-in service as one allocation offers it now.
struct ServiceInstance {
  std::string id;  // Unique in the cluster: _nomad-task-ALLOCATION-OWNER-NAME-PORT_LABEL.
  std::string name;
  StringList tags;
  std::string address;   // An IP address, a host name, or empty for a service without a port.
  int port = 0;          // Zero if it has none.
  bool healthy = false;  // Its tasks run, and none of its checks fails or has yet to pass.

  // Set by the server, and zero in a client's report.
  bool deleted = false;  // An operator has taken it out of the catalogue.
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  bool operator==(const ServiceInstance&) const = default;
};
BOOST_DESCRIBE_STRUCT(ServiceInstance, (),
                      (id, name, tags, address, port, healthy, deleted, create_index, modify_index))

using ServiceInstances = List<ServiceInstance>;

}  // namespace berth
