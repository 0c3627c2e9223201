#pragma once

#include <string>
#include <variant>

#include "model/deployment.hpp"

// What becomes of a running deployment, judged from its counts alone.
namespace berth::server::rollout {

struct Wait {
  std::optional<Timestamp> until;
  bool operator==(const Wait&) const = default;
};
struct Promote {
  bool operator==(const Promote&) const = default;
};
struct Succeed {
  bool operator==(const Succeed&) const = default;
};
struct Fail {
  std::string reason;
  bool revert = false;
  bool operator==(const Fail&) const = default;
};
using Verdict = std::variant<Wait, Promote, Succeed, Fail>;

Verdict judge(const Deployment& deployment, Timestamp now);

// Whether the group has as many healthy allocations as it needs for now: its canaries, or all.
bool has_reached_goal(const DeploymentState& group);

}  // namespace berth::server::rollout
