#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "client/alloc_state.hpp"
#include "protocol/messages.hpp"

// An allocation's decisions, all pure. decide() turns state into intent, and actions_for() turns the
// intent that has been saved into work. Recovery after a crash is the same two steps.
namespace berth::client {

// Reached when a replacement has pulled its images ahead of its takeover. Stored, so it must never change.
inline constexpr std::string_view images_milestone = "images-pulled";

struct Decision {
  AllocState state;
  std::optional<Timestamp> wake_at;  // When to decide again if nothing else happens.
};

// Deciding again on the result changes nothing.
Decision decide(const Allocation& alloc, AllocState state, const Situation& situation, Random& random);

// Each is safe to repeat for the same run.
struct Action {
  enum class Kind : uint8_t {
    launch,
    cancel,  // Give up on the run if it is still being set up.
    stop,
  };

  Kind kind;
  std::string task;
  bool operator==(const Action&) const = default;
};

// Nothing starts before its intent is in `saved`. A stop waits for that too, but not for a storage
// that fails: stopping a task may be how the operator frees the disk.
std::vector<Action> actions_for(const AllocState& state, const AllocState& saved, bool storage_fails);

// The running tasks that an operator means: the one named, or all if `task` is empty.
Result<std::vector<std::string>> running_tasks(const AllocState& state, const std::string& task);

Result<AllocState> request_restart(const Allocation& alloc, AllocState state, const std::string& task,
                                   bool all_tasks, Timestamp now);

// Never complete or failed while a task has a run.
protocol::AllocReport report_of(const std::string& alloc_id, const AllocState& state);

}  // namespace berth::client
