#include "consul/check_history.hpp"

#include <algorithm>
#include <utility>

namespace berth::consul {

CheckOutcomes CheckHistory::take(CheckOutcomes listed, const Wanted& wanted, Instant now) {
  const auto earlier = std::exchange(silent_since_, {});
  passing_.clear();
  for (const auto& [service_id, service] : wanted) {
    for (const auto& [id, time_to_run] : service.times_to_run) {
      const auto found = listed.find(id);
      if (found == listed.end()) continue;
      client::CheckOutcome& outcome = found->second;
      if (outcome.status == client::CheckStatus::passing) passing_.insert(id);
      if (!outcome.output.empty()) continue;
      const Instant since = silent_since_[id] = earlier.contains(id) ? earlier.at(id) : now;
      if (now - since < time_to_run) outcome.status = client::CheckStatus::pending;
    }
  }
  return listed;
}

void CheckHistory::forget() {
  silent_since_.clear();
  passing_.clear();
}

bool CheckHistory::all_pass(const Registration& service) const {
  return std::ranges::all_of(service.checks,
                             [this](const auto& entry) { return passing_.contains(entry.second.check_id); });
}

}  // namespace berth::consul
