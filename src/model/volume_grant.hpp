#pragma once

#include <string>

#include "base/fields.hpp"

namespace berth {

// One way in which a volume may be used.
struct VolumeCapability {
  std::string attachment_mode;
  std::string access_mode;
  bool operator==(const VolumeCapability&) const = default;
};
BOOST_DESCRIBE_STRUCT(VolumeCapability, (), (attachment_mode, access_mode))

// The host volume that the scheduler chose for one of a group's `volume` blocks.
struct VolumeGrant {
  std::string request;  // The block's label.
  std::string name;     // On the node, where it is unique.
  std::string id;       // Empty for a static volume.
  bool writes = false;
  bool sole_writer = false;
  bool operator==(const VolumeGrant&) const = default;
};
BOOST_DESCRIBE_STRUCT(VolumeGrant, (), (request, name, id, writes, sole_writer))

// Whether two allocations on one node must not hold these at the same time.
inline bool exclude_each_other(const VolumeGrant& one, const VolumeGrant& other) {
  return one.name == other.name && one.writes && other.writes && (one.sole_writer || other.sole_writer);
}

}  // namespace berth
