#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/lease.hpp"

// What a client stores of its own lease, and of those that it vouches for.
namespace berth::client {

struct HeldLease {
  std::optional<LeaseOffer> offer;
  // Allocations whose volumes have been taken. They are stored with the epoch, which never covers them.
  std::vector<std::string> forfeited;
  bool is_lost = false;  // The record was damaged, so the node may have promised anything.
  bool operator==(const HeldLease&) const = default;
};
BOOST_DESCRIBE_STRUCT(HeldLease, (), (offer, forfeited, is_lost))

struct HeldDuties {
  uint64_t index = 0;
  std::vector<Ward> wards;
};
BOOST_DESCRIBE_STRUCT(HeldDuties, (), (index, wards))

}  // namespace berth::client
