#include "server/drain_rules.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "base/random.hpp"
#include "base/text.hpp"
#include "model/plugin_tasks.hpp"
#include "model/takeover_rules.hpp"
#include "server/drain_volumes.hpp"

namespace berth::server {
namespace {

using Allocations = std::vector<Ref<Allocation>>;

bool is_leaving(const Allocation& alloc) {
  return is_terminal(alloc) || alloc.desired_transition.migrate.value_or(false);
}

// Whether it counts towards its group's `count`. Either verdict will do, so that a replacement that never
// becomes healthy holds a drain up only until its healthy_deadline.
bool has_settled(const Allocation& alloc) {
  if (is_leaving(alloc) || is_canary(alloc) || alloc.takeover || alloc.client_status == ClientStatus::unknown)
    return false;
  const std::optional<UpdateStrategy>& update = group_of(alloc).update;
  const bool is_judged_by_hand = !alloc.deployment_id.empty() && update && update->health_check == "manual";
  return health_of(alloc) || (is_judged_by_hand && alloc.client_status == ClientStatus::running);
}

// How many settled allocations the group can do without, on all nodes together. It may be negative.
int64_t spare_allocations(const store::State& state, const Job& job, const TaskGroup& group) {
  const auto counts = [&](const Ref<Allocation>& alloc) {
    return alloc->task_group == group.name && has_settled(*alloc);
  };
  const int64_t settled = std::ranges::count_if(state.allocations_by_job().of(store::job_key(job)), counts);
  return settled - *group.count + *group.migrate->max_parallel;
}

bool is_surging(const Allocation& alloc) {
  return alloc.desired_transition.surge.value_or(false) && !is_leaving(alloc);
}

bool serves(const Allocation& alloc) {
  return alloc.client_status == ClientStatus::running && !is_canary(alloc) && !alloc.takeover;
}

// Completes "The drain waits for".
std::string describe_surge(const store::State& state, const Allocation& incumbent) {
  const std::string old =
      fmt::format("allocation {} of job {}", short_id(incumbent.id), quote(incumbent.job_id));
  for (const Ref<Allocation>& alloc : state.allocations_by_job().of(store::owner_key(incumbent))) {
    if (!alloc->takeover || alloc->takeover->from != incumbent.id || is_terminal(*alloc)) continue;
    if (health_of(*alloc) != false)
      return fmt::format("allocation {} to be healthy, so that it can replace {}", short_id(alloc->id), old);
    return fmt::format("a healthy replacement for {}; {} is unhealthy, and `alloc stop` on it tries another",
                       old, short_id(alloc->id));
  }
  return fmt::format("a replacement for {} to be placed", old);
}

class Pass {
 public:
  Pass(const store::State& state, const Node& node, Timestamp now)
      : state_(state), node_(node), is_overdue_(is_overdue(*node.drain_strategy, now)) {}

  DrainStep run() && {
    Allocations first;
    Allocations last;
    for (const Ref<Allocation>& alloc : state_.allocations_by_node().of(node_.id)) {
      if (has_ended(*alloc) || stays_through_drain(state_, node_, *alloc)) continue;
      const bool goes_last = kind_of(*alloc->job) == JobKind::system || runs_plugin(*alloc);
      (goes_last ? last : first).push_back(alloc);
    }
    if (first.empty() && last.empty()) {
      wait_for(remaining_unmount(state_, node_, is_overdue_));
      step_.is_complete = step_.waits_for.empty();
    }
    move_first(first);
    if (first.empty() || is_overdue_) move_last(last);
    if (step_.waits_for.empty()) note_plugin_waits(last);
    return std::move(step_);
  }

 private:
  void move_first(const Allocations& allocations) {
    std::map<std::pair<std::string, std::string_view>, Allocations> services;  // By job and group.
    for (const Ref<Allocation>& alloc : allocations) {
      if (is_leaving(*alloc)) continue;
      if (is_overdue_) {
        step_.to_move.push_back(alloc);
      } else if (runs_to_completion(*alloc->job)) {
        wait_for(fmt::format("batch job {} to finish", quote(alloc->job_id)));
      } else {
        services[{store::owner_key(*alloc), alloc->task_group}].push_back(alloc);
      }
    }
    for (auto& [group, members] : services) {
      pace(std::move(members));
    }
  }

  void pace(Allocations members) {
    const Ref<Job> job = state_.find<Job>(store::owner_key(*members.front()));
    const TaskGroup* group = job ? find_group(*job, members.front()->task_group) : nullptr;
    // The scheduler is about to stop these anyway.
    if (group == nullptr || !group->migrate || is_stopped(*job)) return;

    // An older version may hold a volume that the present one has dropped.
    const auto may_overlap = [](const auto& alloc) { return obstacle_to_surge(group_of(*alloc)).empty(); };
    if (surges(*group) && std::ranges::all_of(members, may_overlap)) return surge(*job, *group, members);

    int64_t spare = spare_allocations(state_, *job, *group);
    std::ranges::sort(members, {}, [](const Ref<Allocation>& alloc) {
      return std::pair(health_of(*alloc) == true, index_of(*alloc));
    });
    for (const Ref<Allocation>& alloc : members) {
      const int cost = has_settled(*alloc) ? 1 : 0;
      if (spare >= cost || !serves(*alloc) || keeps_a_replacement_waiting(state_, *alloc)) {
        step_.to_move.push_back(alloc);
        spare -= cost;
      } else {
        wait_for(fmt::format("group {} of job {} to have enough healthy allocations", quote(*group->name),
                             quote(alloc->job_id)));
      }
    }
  }

  // At most max_parallel at a time, on all nodes together.
  void surge(const Job& job, const TaskGroup& group, const Allocations& members) {
    int64_t room = *group.migrate->max_parallel;
    for (const Ref<Allocation>& alloc : state_.allocations_by_job().of(store::job_key(job))) {
      if (alloc->task_group == group.name && is_surging(*alloc)) --room;
    }
    for (const Ref<Allocation>& alloc : members) {
      if (!serves(*alloc)) {
        step_.to_move.push_back(alloc);
      } else if (is_surging(*alloc)) {
        wait_for(describe_surge(state_, *alloc));
      } else if (room-- > 0) {
        step_.to_surge.push_back(alloc);
      }
    }
    if (room < 0) {
      wait_for(fmt::format("other allocations of group {} of job {} to be replaced first", quote(*group.name),
                           quote(*job.id)));
    }
  }

  void move_last(const Allocations& allocations) {
    for (const Ref<Allocation>& alloc : allocations) {
      if (!is_leaving(*alloc) && duty_of(*alloc).empty()) step_.to_move.push_back(alloc);
    }
  }

  void note_plugin_waits(const Allocations& allocations) {
    for (const Ref<Allocation>& alloc : allocations) {
      if (!is_leaving(*alloc)) wait_for(duty_of(*alloc));
    }
  }

  std::string duty_of(const Allocation& alloc) const {
    return remaining_duty(state_, node_, alloc, is_overdue_);
  }

  void wait_for(std::string what) {
    if (step_.waits_for.empty()) step_.waits_for = std::move(what);
  }

  const store::State& state_;
  const Node& node_;
  bool is_overdue_;
  DrainStep step_;
};

}  // namespace

bool is_overdue(const DrainStrategy& strategy, Timestamp now) {
  return strategy.deadline < 0s || (strategy.deadline > 0s && now >= strategy.force_deadline);
}

DrainStep next_drain_step(const store::State& state, const Node& node, Timestamp now) {
  return Pass(state, node, now).run();
}

}  // namespace berth::server
