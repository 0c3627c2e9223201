#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "protocol/messages.hpp"

namespace berth::server {

// One message that tells a node all that a series of them would. It takes changes in the order of their
// indexes.
class AssignmentDraft {
 public:
  AssignmentDraft() = default;
  explicit AssignmentDraft(protocol::Assignments first) : message_(std::move(first)) {}

  void advance_to(uint64_t index) { message_.index = index; }
  void put(Ref<Allocation> alloc);
  void put(CsiGrant grant);
  void put(LeaseOffer offer) { message_.lease = std::move(offer); }
  void remove_allocation(const std::string& id);
  void remove_grant(const std::string& claim_id);

  protocol::Assignments finish() &&;

 private:
  protocol::Assignments message_;  // Until finish(), it may list several values of one object.
};

}  // namespace berth::server
