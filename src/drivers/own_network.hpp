#pragma once

#include <string>

#include "base/fields.hpp"
#include "base/values.hpp"

namespace berth::drivers {

// Where a task is reached in a network that its driver has given it.
struct OwnNetwork {
  std::string address;        // Empty if it shares the node's or the allocation's network.
  bool is_preferred = false;  // Services give this address unless they are told otherwise.
  Map<int> ports;             // By label: those that the driver's own config maps.
  bool operator==(const OwnNetwork&) const = default;
};
BOOST_DESCRIBE_STRUCT(OwnNetwork, (), (address, is_preferred, ports))

}  // namespace berth::drivers
