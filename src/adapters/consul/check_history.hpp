#pragma once

#include <map>
#include <set>
#include <string>

#include "consul/mirror.hpp"

namespace berth::consul {

// What the looks so far say of our checks. Consul shows a status before a check has run, also after its own
// restart, and only the lack of output tells. With `discard_check_output` there never is any.
class CheckHistory {
 public:
  // Returns `listed`, with each check as pending that may not have run yet.
  CheckOutcomes take(CheckOutcomes listed, const Wanted& wanted, Instant now);
  // After a look that failed.
  void forget();

  // As Consul last showed them.
  bool all_pass(const Registration& service) const;

 private:
  // Both by the check's ID in Consul.
  std::map<std::string, Instant> silent_since_;
  std::set<std::string> passing_;
};

}  // namespace berth::consul
