#include "scheduler/disconnects.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "model/disconnect_policy.hpp"
#include "model/job_change.hpp"
#include "scheduler/reconcile.hpp"
#include "scheduler/rollout.hpp"

namespace berth::scheduler {
namespace {

// An operator has said that its machine is off. Should it return, it is killed.
bool is_fenced(const store::State& state, const Allocation& alloc) {
  return std::ranges::any_of(state.csi_claims_by_alloc().of(alloc.id),
                             [](const Ref<CsiClaim>& claim) { return claim->step == ClaimStep::revoked; });
}

// Then it cannot have started, and its claims only keep others from their volumes.
bool lacks_a_grant(const store::State& state, const Allocation& alloc) {
  return std::ranges::any_of(state.csi_claims_by_alloc().of(alloc.id),
                             [](const Ref<CsiClaim>& claim) { return claim->generation == 0; });
}

// Leaders, main tasks and sidecars stop in turn.
Timestamp latest_end(const TaskGroup& group, Timestamp stop_begins) {
  std::array<Duration, 3> longest{};
  for (const Task& task : group.tasks) {
    const bool is_sidecar = task.lifecycle && task.lifecycle->sidecar;
    Duration& turn = longest.at(task.leader ? 0 : (is_sidecar ? 2 : 1));
    turn = std::max(turn, saturating_add(task.shutdown_delay, *task.kill_timeout));
  }
  Timestamp end = saturating_add(stop_begins, group.shutdown_delay.value_or(0s));
  for (const Duration turn : longest) {
    end = saturating_add(end, turn);
  }
  return end;
}

bool is_finished_work(const Allocation& alloc) {
  return runs_to_completion(*alloc.job) && alloc.client_status == ClientStatus::complete;
}

bool is_contender(const Allocation& alloc) {
  if (alloc.takeover || alloc.desired_status != DesiredStatus::run) return false;
  return !has_ended(alloc) || is_finished_work(alloc);
}

bool is_unpromoted(const store::State& state, const Allocation& alloc) {
  return is_canary(alloc) && is_on_trial(alloc, state.find<Deployment>(alloc.deployment_id).get());
}

bool waits_for_disk_of(const store::State& state, const Allocation& waiter, const Allocation& holder) {
  for (const Ref<CsiClaim>& wanted : state.csi_claims_by_alloc().of(waiter.id)) {
    const auto is_in_the_way = [&](const Ref<CsiClaim>& held) {
      return holds_disk(*held) && store::disk_key(*held) == store::disk_key(*wanted);
    };
    const auto& claims = state.csi_claims_by_alloc().of(holder.id);
    if (wanted->step == ClaimStep::waiting && std::ranges::any_of(claims, is_in_the_way)) return true;
  }
  return false;
}

double score_of(const Allocation& alloc) {
  if (!alloc.metrics) return 0;
  const auto& scores = alloc.metrics->score_meta_data;
  const auto own = std::ranges::find(scores, alloc.node_id, &NodeScore::node_id);
  return own == scores.end() ? 0 : own->norm_score;
}

// The latest start of any task that runs, which is when its unbroken run began.
Timestamp running_since(const Allocation& alloc) {
  std::optional<Timestamp> since;
  if (!alloc.task_states) return Timestamp::max();
  for (const auto& [name, task] : *alloc.task_states) {
    if (task.state == TaskPhase::running) since = std::max({since, task.started_at, task.last_restart});
  }
  return since.value_or(Timestamp::max());
}

bool keeps_original(const store::State& state, const Allocation& original, const Allocation& replacement) {
  const bool is_obsolete = original.job_spec_index != replacement.job_spec_index &&
                           needs_replacement(*original.job, *replacement.job, original.task_group);
  if (is_finished_work(replacement)) return false;
  if (is_finished_work(original)) return original.job_spec_index == replacement.job_spec_index;
  if (waits_for_disk_of(state, replacement, original)) return true;
  if (is_obsolete) return false;

  const auto standing = [](const Allocation& alloc) {
    return std::pair(alloc.client_status == ClientStatus::running, score_of(alloc));
  };
  switch (disconnect_policy_of(replacement).reconcile) {
    case Reconcile::keep_original:
      return true;
    case Reconcile::keep_replacement:
      return false;
    case Reconcile::longest_running:
      return running_since(original) <= running_since(replacement);
    case Reconcile::best_score:
      break;
  }
  return standing(original) >= standing(replacement);
}

// `members` are all the allocations of one slot, oldest first. One that is older than the winner and still
// unknown may yet return, and is judged then.
Reunion judge(const store::State& state, const Allocations& members) {
  Reunion reunion;
  for (const Ref<Allocation>& alloc : members) {
    if (!is_contender(*alloc) || is_unknown(*alloc)) continue;
    if (!reunion.kept || !keeps_original(state, *reunion.kept, *alloc)) reunion.kept = alloc;
  }
  std::set<std::string_view> losers;
  for (const Ref<Allocation>& alloc : members) {
    if (alloc->takeover) {
      // It would take the slot from the winner before it is ready to.
      if (losers.contains(alloc->takeover->from)) reunion.dismissed.push_back(alloc);
      continue;
    }
    const bool may_return = is_unknown(*alloc) && alloc->create_index < reunion.kept->create_index;
    if (alloc == reunion.kept || may_return || !(is_contender(*alloc) || awaits_replacement(*alloc)))
      continue;
    reunion.dismissed.push_back(alloc);
    losers.insert(alloc->id);
  }
  return reunion;
}

// Not while any of its users is unknown: what becomes of that one may settle the matter.
bool is_kept_elsewhere(const store::State& state, const CsiClaim& claim,
                       const CsiRoom::IsStopping& is_stopping) {
  bool is_kept = false;
  for (const Ref<CsiClaim>& other : state.csi_claims_by_disk().of(store::disk_key(claim))) {
    if (other->step != ClaimStep::granted || other->node_id == claim.node_id) continue;
    const Ref<Allocation> user = state.find<Allocation>(other->alloc_id);
    const Ref<Node> node = state.find<Node>(other->node_id);
    if (!user || is_terminal(*user) || is_stopping(user->id)) continue;
    if (is_unknown(*user) || !node || node->status != NodeStatus::ready || node->drain) return false;
    is_kept = is_kept || ties_disk_to_node(*other);
  }
  return is_kept;
}

}  // namespace

Contact contact_with(const store::State& state, const Allocation& alloc, Timestamp now) {
  const Ref<Node> node = state.find<Node>(alloc.node_id);
  if (!node) return Contact::lost;
  const bool is_silent = node->status == NodeStatus::down || node->status == NodeStatus::disconnected;
  if (!is_silent && !is_unknown(alloc)) return Contact::kept;
  if (is_terminal(alloc) || is_fenced(state, alloc) || lacks_a_grant(state, alloc)) return Contact::lost;

  const DisconnectPolicy policy = disconnect_policy_of(alloc);
  if (!policy.replace) return Contact::unknown;
  // One that had not started has nothing to keep, and its node would start it only to be told to stop.
  if (node->status == NodeStatus::down || alloc.client_status == ClientStatus::pending) return Contact::lost;
  const Timestamp since = is_unknown(alloc) ? alloc.disconnected_at.value_or(now) : now;
  return loss_time(alloc, since) > now ? Contact::unknown : Contact::lost;
}

std::optional<Timestamp> loss_time(const Allocation& alloc, Timestamp since) {
  const DisconnectPolicy policy = disconnect_policy_of(alloc);
  if (!policy.replace || !policy.lost_after) return std::nullopt;
  return saturating_add(since, *policy.lost_after);
}

bool yields_slot(const store::State& state, const Allocation& alloc) {
  if (!is_unknown(alloc) || runs_on_every_node(*alloc.job)) return false;
  if (!alloc.next_allocation.empty()) return true;
  // If the node is back, its report is on the way.
  if (state.find<Node>(alloc.node_id)->status == NodeStatus::ready) return false;
  const ReschedulePolicy& reschedule = *group_of(alloc).reschedule_policy;
  return disconnect_policy_of(alloc).replace && (*reschedule.unlimited || *reschedule.attempts > 0);
}

std::optional<Timestamp> self_stop_time(const store::State& state, const Allocation& lost) {
  const std::optional<Duration> patience = disconnect_policy_of(lost).stop_on_client_after;
  const bool is_overruled = lost.desired_transition.migrate == true || is_fenced(state, lost);
  if (!patience || !lost.disconnected_at || is_overruled) return std::nullopt;
  // The client counts from its last good heartbeat, which came before it was missed.
  return latest_end(group_of(lost), saturating_add(*lost.disconnected_at, *patience));
}

std::vector<Reunion> find_reunions(const store::State& state, const Allocations& allocations) {
  using Place = std::pair<std::string_view, bool>;
  const auto place_of = [&](const Allocation& alloc) {
    // A system job's canary runs instead of the old allocation, and any other beside it.
    if (runs_on_every_node(*alloc.job)) return Place(alloc.node_id, false);
    return Place(alloc.name, is_unpromoted(state, alloc));
  };
  std::map<Place, Allocations> members;
  for (const Ref<Allocation>& alloc : allocations) {
    if (alloc->disconnected_at && !is_unknown(*alloc) && is_contender(*alloc)) members[place_of(*alloc)];
  }
  if (members.empty()) return {};
  for (const Ref<Allocation>& alloc : allocations) {
    const auto place = members.find(place_of(*alloc));
    if (place != members.end()) place->second.push_back(alloc);
  }
  std::vector<Reunion> reunions;
  for (auto& [place, rivals] : members) {
    std::ranges::sort(rivals, {}, [](const Ref<Allocation>& alloc) { return alloc->create_index; });
    reunions.push_back(judge(state, rivals));
  }
  return reunions;
}

bool is_stranded(const store::State& state, const Allocation& alloc, const CsiRoom::IsStopping& is_stopping) {
  if (is_terminal(alloc) || alloc.client_status != ClientStatus::pending || alloc.takeover) return false;
  return std::ranges::any_of(state.csi_claims_by_alloc().of(alloc.id), [&](const Ref<CsiClaim>& claim) {
    return claim->step == ClaimStep::waiting && ties_disk_to_node(*claim) &&
           is_kept_elsewhere(state, *claim, is_stopping);
  });
}

bool ties_disk_to_node(const CsiClaim& claim) {
  return claim.capability.access_mode == "single-node-multi-writer";
}

}  // namespace berth::scheduler
