#pragma once

#include <map>
#include <set>
#include <string>

#include "server/edit.hpp"
#include "server/slices.hpp"

namespace berth::server {

// For a drain that is cancelled: what still serves on the node stays, and its replacement is stopped.
void call_off_surges(Edit& edit, const std::string& node_id);

// Carries out next_drain_step() for each draining node. All that it holds is rebuilt from the state when it
// is made.
class Drainer {
 public:
  explicit Drainer(const Context& context);

  void observe(const store::ChangeSet& changes);

 private:
  bool step();

  const Context& context_;
  std::map<std::string, Subscription> draining_;  // By node ID, the timer for its deadline.
  // A step of one node may depend on any other, so all are looked at in rounds.
  std::set<std::string> round_;
  bool needs_round_ = true;
  SlicedWork work_;
};

}  // namespace berth::server
