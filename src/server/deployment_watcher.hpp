#pragma once

#include <map>
#include <string>

#include "server/context.hpp"
#include "server/slices.hpp"

namespace berth::server {

// Carries out rollout::judge()'s verdicts. All that it holds is rebuilt from the state when it is made.
class DeploymentWatcher {
 public:
  explicit DeploymentWatcher(const Context& context);

  void observe(const store::ChangeSet& changes);

 private:
  void look_at(const std::string& deployment_id, bool has_failures);
  bool step();

  const Context& context_;
  std::map<std::string, bool> to_review_;  // ID -> whether to look for failed allocations too.
  std::map<std::string, Subscription> deadlines_;
  SlicedWork work_;
};

}  // namespace berth::server
