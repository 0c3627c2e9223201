#pragma once

#include <string>

#include "server/edit.hpp"

namespace berth::server {

// Ends the settling time after a restore. A new leader begins it afresh, since no node could report while
// there was none.
class RollCall {
 public:
  explicit RollCall(const Context& context);

 private:
  Subscription timer_;
};

// An operator's word that no node that has yet to report uses a volume, other than as the state shows.
// Returns a sentence for the operator.
std::string end_roll_call(Edit& edit);

}  // namespace berth::server
