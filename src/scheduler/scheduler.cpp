#include "scheduler/scheduler.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "scheduler/configuration.hpp"
#include "scheduler/csi_needs.hpp"
#include "scheduler/disconnects.hpp"
#include "scheduler/draft.hpp"
#include "scheduler/feasibility.hpp"
#include "scheduler/placing.hpp"
#include "scheduler/reconcile.hpp"
#include "scheduler/rollout.hpp"
#include "scheduler/takeovers.hpp"
#include "scheduler/tally.hpp"

namespace berth::scheduler {
namespace {

// The steps of one evaluation, in the order in which run() takes them.
class Pass {
 public:
  Pass(const Context& context, const Evaluation& eval)
      : context_(context),
        state_(context.state),
        eval_(eval),
        key_(store::owner_key(eval)),
        job_(state_.find<Job>(key_)),
        draft_(context, eval) {
    if (!job_) return;
    for (const TaskGroup& group : job_->task_groups) {
      draft_.expect_group(*group.name);
      const bool is_switched_off = runs_on_every_node(*job_) && *group.count == 0;
      if (should_run() && !is_switched_off) groups_[*group.name].spec = &group;
    }
  }

  Plan run() && {
    cancel_old_deployments();
    triage();
    if (should_run()) {
      reunite();
      recall_stranded();
      reconcile();
      roll_out();
      apply_without_placing();
      place();
    }
    return std::move(draft_).finish();
  }

 private:
  struct Group {
    const TaskGroup* spec = nullptr;
    Allocations allocations;
    GroupChanges changes;
  };

  bool should_run() const {
    return job_ && !is_stopped(*job_) && !is_template(*job_) && !state_.is_held_back(key_);
  }

  void cancel_old_deployments() {
    for (const Ref<Deployment>& deployment : state_.deployments_by_job().of(key_)) {
      if (should_run() && is_current(*deployment, *job_)) {
        if (!deployment_ || deployment->create_index > deployment_->create_index) deployment_ = deployment;
      } else if (is_active(*deployment)) {
        draft_.cancel(*deployment, job_ && !is_stopped(*job_) ? "Cancelled due to newer version of job"
                                                              : "Cancelled because job is stopped");
      }
    }
  }

  // Stops what must stop whatever the rest of its group is doing, and sorts the rest by group.
  void triage() {
    for (const Ref<Allocation>& alloc : state_.allocations_by_job().of(key_)) {
      const bool is_ours = job_ && alloc->job->create_index == job_->create_index;
      const auto group = is_ours ? groups_.find(alloc->task_group) : groups_.end();
      const Allocation* changed = nullptr;
      const Contact contact = has_ended(*alloc) ? Contact::kept : contact_with(state_, *alloc, context_.now);
      const bool must_move = alloc->desired_transition.migrate.value_or(false);
      if (contact == Contact::lost ||
          (contact == Contact::unknown && (must_move || group == groups_.end()))) {
        changed = &draft_.lose(*alloc);
      } else if (!is_terminal(*alloc) && group == groups_.end()) {
        draft_.stop(*alloc, reason_to_end(is_ours));
      } else if (!is_terminal(*alloc) && must_move) {
        changed = &draft_.stop(*alloc, reason::migrating);
      } else if (contact == Contact::unknown && !is_unknown(*alloc)) {
        changed = &draft_.mark_unknown(*alloc);
      }
      if (group == groups_.end()) continue;
      group->second.allocations.push_back(changed != nullptr ? share(*changed) : alloc);
    }
  }

  // Of an allocation that has come back and its stand-in, one goes.
  void reunite() {
    for (auto& [name, group] : groups_) {
      std::map<Ref<Allocation>, Ref<Allocation>> changed;
      for (const auto& [kept, dismissed] : find_reunions(state_, group.allocations)) {
        if (kept->disconnected_at) changed[kept] = share(draft_.reinstate(*kept));
        for (const Ref<Allocation>& alloc : dismissed) {
          changed[alloc] = share(draft_.dismiss(*alloc, *kept));
        }
      }
      for (Ref<Allocation>& alloc : group.allocations) {
        if (const auto found = changed.find(alloc); found != changed.end()) alloc = found->second;
      }
    }
  }

  CsiRoom::IsStopping is_stopping() const {
    return [this](const std::string& alloc_id) { return draft_.stops(alloc_id); };
  }

  void recall_stranded() {
    for (auto& [name, group] : groups_) {
      if (runs_on_every_node(*job_) || !uses_csi(*group.spec)) continue;
      for (Ref<Allocation>& alloc : group.allocations) {
        if (is_stranded(state_, *alloc, is_stopping()))
          alloc = share(draft_.move_away(*alloc, reason::stranded));
      }
    }
  }

  std::string_view reason_to_end(bool is_ours) const {
    if (!is_ours) return reason::job_purged;
    return is_stopped(*job_) ? reason::job_stopped : reason::not_needed;
  }

  const Node& node_of(const Allocation& live) const { return *state_.find<Node>(live.node_id); }

  Distinctness settled_allocations() const {
    Distinctness settled(*job_);
    if (settled.empty()) return settled;
    for (const auto& [name, group] : groups_) {
      for (const Ref<Allocation>& alloc : group.allocations) {
        const bool is_current = alloc->job_spec_index == job_->job_modify_index;
        if (is_current && !is_terminal(*alloc)) settled.count(node_of(*alloc), name, 1);
      }
    }
    return settled;
  }

  void reconcile() {
    Distinctness settled = settled_allocations();
    const Situation situation{state_, job_, deployment_.get(), context_.now, settled};
    const auto reconcile_group = runs_on_every_node(*job_) ? reconcile_per_node : reconcile_counted;
    for (auto& [name, group] : groups_) {
      group.allocations = advance_takeovers(situation, *group.spec, std::move(group.allocations), draft_);
      group.changes = reconcile_group(situation, *group.spec, contenders_among(group.allocations));
      arrange_takeovers(situation, *group.spec, group.allocations, group.changes);
      draft_.note_intent(name, tally(group.changes));
    }
  }

  void roll_out() {
    Map<DeploymentState> parts;
    bool has_new_work = false;
    for (const auto& [name, group] : groups_) {
      if (!group.changes.rollout) continue;
      parts.emplace(name, *group.changes.rollout);
      has_new_work = has_new_work || group.changes.starts_rollout;
    }
    if (deployment_ && is_active(*deployment_)) {
      Deployment continued = *deployment_;
      continued.task_groups = std::move(parts);
      draft_.roll_out(std::move(continued));
    } else if (has_new_work) {
      draft_.roll_out(new_deployment(*job_, eval_, std::move(parts), context_.random));
    }
  }

  void apply_without_placing() {
    for (const auto& [name, group] : groups_) {
      for (const auto& [alloc, why] : group.changes.stops) {
        draft_.stop(*alloc, why);
      }
      for (const Ref<Allocation>& alloc : group.changes.in_place) {
        draft_.update_in_place(*alloc, job_);
      }
      for (const Postponement& postponement : group.changes.postponed) {
        draft_.postpone(postponement);
      }
    }
  }

  Census take_census() const {
    Census census;
    for (const auto& [name, group] : groups_) {
      auto& residents = census[name];
      // One that has had a stand-in or a surge must not keep the next attempt from its own rack.
      const std::set<std::string_view> outgoing = outgoing_among(group.allocations);
      const auto counts = [&](const Allocation& alloc) {
        return !is_terminal(alloc) && alloc.next_allocation.empty() && !outgoing.contains(alloc.id);
      };
      for (const Ref<Allocation>& alloc : group.allocations) {
        if (counts(*alloc)) ++residents[&node_of(*alloc)];
      }
      for (const Stop& stop : group.changes.stops) {
        if (counts(*stop.alloc)) --residents[&node_of(*stop.alloc)];
      }
    }
    return census;
  }

  // Groups get room in the order in which the job lists them.
  void place() {
    ClusterRoom room(state_, is_stopping());
    std::optional<Census> census;
    size_t placements = 0;
    for (const auto& [name, group] : groups_) {
      placements += group.changes.placements.size();
    }
    draft_.expect_placements(placements);
    for (const TaskGroup& group : job_->task_groups) {
      if (!groups_.contains(*group.name)) continue;
      const GroupChanges& changes = groups_.at(*group.name).changes;
      if (changes.placements.empty() && (changes.updates.empty() || changes.update_limit == 0)) continue;
      int updated = 0;
      if (runs_on_every_node(*job_)) {
        updated = place_per_node(context_, room, group, changes, draft_);
      } else {
        if (!census) census = take_census();
        updated = place_counted(context_, room, *census, group, changes, draft_);
      }
      // Once the deployment is over, no news of health will bring the next step.
      const bool has_more_steps = updated == changes.update_limit && updated < std::ssize(changes.updates);
      if (updated > 0 && has_more_steps && !changes.rollout) {
        draft_.follow_up(Trigger::rolling_update, saturating_add(context_.now, *group.update->stagger));
      }
    }
  }

  const Context& context_;
  const store::State& state_;
  const Evaluation& eval_;
  std::string key_;
  Ref<Job> job_;                              // Null if it was purged.
  Ref<Deployment> deployment_;                // Of this version, ended or not.
  std::map<std::string_view, Group> groups_;  // Those that should run.
  Draft draft_;
};

}  // namespace

Plan schedule(const Context& context, const Evaluation& eval) {
  Context for_job = context;
  if (const Ref<Job> job = context.state.find<Job>(store::owner_key(eval))) {
    for_job.config = config_for(*job, context.state, context.config);
  }
  return Pass(for_job, eval).run();
}

bool uses_csi(const Job& job) {
  return std::ranges::any_of(job.task_groups, [](const TaskGroup& group) { return uses_csi(group); });
}

bool could_run_on(const Job& job, const Node& node) {
  const auto suits = [&](const TaskGroup& group) { return !Feasibility(job, group).to_starting_on(node); };
  return in_scope(job, node) && std::ranges::any_of(job.task_groups, suits);
}

}  // namespace berth::scheduler
