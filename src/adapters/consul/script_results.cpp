#include "consul/script_results.hpp"

#include <utility>

namespace berth::consul {

void ScriptResults::put(const std::string& service_id, const std::string& check_id,
                        client::CheckOutcome outcome) {
  if (outcome.status == client::CheckStatus::pending) return;
  // Otherwise a failure would look like a check that has not run yet.
  if (outcome.output.empty()) outcome.output = "the script printed nothing";
  Latest& latest = by_service_[service_id][check_id];
  latest.outcome = std::move(outcome);
  if (latest.turn == 0) latest.turn = ++turns_;
}

std::vector<Change> ScriptResults::unsent(const Wanted& wanted, const Holdings& holdings) const {
  std::map<uint64_t, Change> by_turn;
  for (const auto& [service_id, checks] : by_service_) {
    const auto service = wanted.find(service_id);
    for (const auto& [check_id, latest] : checks) {
      if (latest.turn == 0 || service == wanted.end() || !is_in_place(service->second, holdings)) continue;
      by_turn.emplace(latest.turn, Change{Change::Kind::report_script, service_id, check_id});
    }
  }
  std::vector<Change> changes;
  changes.reserve(by_turn.size());
  for (auto& [turn, change] : by_turn) {
    changes.push_back(std::move(change));
  }
  return changes;
}

std::string ScriptResults::take(const Change& change) {
  Latest& latest = by_service_.at(change.service_id).at(change.check_id);
  latest.turn = 0;
  return to_json(StringMap{{"Status", to_string(latest.outcome.status)}, {"Output", latest.outcome.output}});
}

void ScriptResults::send_again(const std::string& service_id) {
  const auto found = by_service_.find(service_id);
  if (found == by_service_.end()) return;
  for (auto& [check_id, latest] : found->second) {
    if (latest.turn == 0) latest.turn = ++turns_;
  }
}

void ScriptResults::keep_only(const Wanted& wanted) {
  std::erase_if(by_service_, [&](const auto& entry) { return !wanted.contains(entry.first); });
  for (auto& [service_id, checks] : by_service_) {
    const Registration& service = wanted.at(service_id);
    std::erase_if(checks, [&](const auto& entry) { return !service.checks.contains(entry.first); });
  }
}

}  // namespace berth::consul
