#pragma once

#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "model/allocation.hpp"
#include "model/deployment.hpp"
#include "model/evaluation.hpp"
#include "model/node.hpp"

// What reconciling finds, before any node is chosen.
namespace berth::scheduler {

// For Allocation::desired_description.
namespace reason {
inline constexpr std::string_view job_stopped = "its job was stopped";
inline constexpr std::string_view job_purged = "its job was purged";
inline constexpr std::string_view not_needed = "the job no longer needs it";
inline constexpr std::string_view node_down = "its node is down";
inline constexpr std::string_view node_silent = "its node is silent, so it may or may not be running";
inline constexpr std::string_view reconciled = "a silent node came back, and the other of the two was kept";
inline constexpr std::string_view node_unsuited = "its node no longer suits the job";
inline constexpr std::string_view migrating = "it is being moved";
inline constexpr std::string_view stranded = "it is being moved to the node where its volume is in use";
inline constexpr std::string_view canary_dropped = "its deployment ended before it was promoted";
inline constexpr std::string_view updated = "it was replaced by a newer version of the job";
inline constexpr std::string_view takeover_dropped = "the allocation that it was to replace stays";
inline constexpr std::string_view rescheduled = "it was replaced after it ended";
}  // namespace reason

using Allocations = std::vector<Ref<Allocation>>;

struct Stop {
  Ref<Allocation> alloc;
  std::string_view reason;
};

// An ended allocation that must wait for its replacement.
struct Postponement {
  Ref<Allocation> alloc;
  Timestamp until;
  Trigger trigger = Trigger::alloc_failure;
};

struct Placement {
  int index = 0;
  Ref<Job> job;              // The version to run: an older one while a rollout is held up.
  Ref<Allocation> previous;  // Stopped and linked only if the placement succeeds.
  bool is_reschedule = false;
  bool is_canary = false;
  bool is_stand_in = false;    // `previous` is unknown, and is not stopped: it may come back.
  const Node* node = nullptr;  // Given for system jobs.

  // Goes on serving until the new allocation has what `cue` names. It is `previous`, or the one from which
  // `previous` was to take over.
  Ref<Allocation> incumbent;
  TakeoverCue cue = TakeoverCue::images;

  // Whose room it may count on, if that is on the same node.
  const Allocation* forerunner() const {
    return incumbent && cue == TakeoverCue::images ? incumbent.get() : previous.get();
  }
};

struct GroupChanges {
  std::vector<Stop> stops;
  Allocations in_place;
  std::vector<Postponement> postponed;
  std::vector<Placement> placements;

  // Replacements of live allocations. They are tried in turn until `update_limit` have succeeded.
  std::vector<Placement> updates;
  int update_limit = std::numeric_limits<int>::max();

  // The group's part in this version's deployment, if it has one and that has not ended.
  std::optional<DeploymentState> rollout;
  bool starts_rollout = false;  // There is new work, which is worth a deployment if there is none.

  // For system jobs: how the nodes were sifted.
  PlacementMetrics survey;
};

}  // namespace berth::scheduler
