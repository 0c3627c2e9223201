#include "server/garbage.hpp"

#include <algorithm>
#include <set>

#include "server/bookkeeping.hpp"
#include "server/csi_plugins.hpp"
#include "server/launches/children.hpp"
#include "server/version_tags.hpp"

namespace berth::server {
namespace {

bool has_aged(Timestamp since, Duration retention, Timestamp now) {
  return retention == 0s || now - since >= retention;
}

// Whether the scheduler still needs the ended allocation. Without it, finished work would run again,
// used-up reschedule attempts would start afresh, or a held rollout would leave a gap unfilled.
bool fills_a_slot(const store::State& state, const Allocation& alloc, const Ref<Job>& job) {
  if (!job || is_stopped(*job) || alloc.job->create_index != job->create_index) return false;
  const TaskGroup* group = find_group(*job, alloc.task_group);
  if (group == nullptr || !alloc.next_allocation.empty()) return false;
  if (alloc.takeover && alloc.desired_status != DesiredStatus::run) return false;
  if (runs_to_completion(*job) && alloc.job_spec_index != job->job_modify_index) return false;
  if (runs_on_every_node(*job)) {
    return alloc.desired_status == DesiredStatus::run && state.find<Node>(alloc.node_id) != nullptr;
  }
  const bool awaits_replacement = alloc.client_status == ClientStatus::lost ||
                                  alloc.desired_status == DesiredStatus::evict ||
                                  alloc.desired_transition.migrate == true;
  return alloc.desired_status == DesiredStatus::run ||
         (awaits_replacement && index_of(alloc) < *group->count);
}

bool has_started(const Allocation& alloc) {
  return alloc.task_states && std::ranges::any_of(*alloc.task_states, [](const auto& task) {
           return task.second.started_at.has_value();
         });
}

// A replacement that ends before it starts may not have taken the disk, so the claim passes to the next.
bool disk_is_awaited(const store::State& state, const Allocation& alloc) {
  const Allocation* last = &alloc;
  while (!last->next_allocation.empty()) {
    last = state.find<Allocation>(last->next_allocation).get();
    if (last == nullptr || has_started(*last) || !keeps_disk(group_of(*last))) return false;
    if (last->node_id != alloc.node_id && !*group_of(*last).ephemeral_disk->migrate) return false;
  }
  if (!is_terminal(*last)) return keeps_disk(group_of(*last));
  const bool has_finished =
      last->client_status == ClientStatus::complete && last->desired_status == DesiredStatus::run;
  return keeps_disk(group_of(*last)) && !has_finished &&
         fills_a_slot(state, *last, state.find<Job>(store::job_key(last->namespace_, last->job_id)));
}

bool job_is_garbage(const store::State& state, const Job& job, Duration retention, Timestamp now) {
  if (job.status != job_dead || !stays_dead(job)) return false;
  if (has_tagged_version(state, job)) return false;
  const std::string key = store::job_key(job);
  // A parent holds the cap and the counts of its children, and a dependency the proof that it completed.
  const store::LaunchIndex& launches = state.launches();
  if (!launches.children_of(key).empty() || (!is_stopped(job) && launches.has_dependents(key))) return false;
  const auto old_alloc = [&](const Ref<Allocation>& alloc) {
    return has_ended(*alloc) && has_aged(alloc->modify_time, retention, now);
  };
  const auto old_eval = [&](const Ref<Evaluation>& eval) {
    return is_terminal(*eval) && has_aged(eval->modify_time, retention, now);
  };
  return has_aged(Timestamp(Duration(*job.submit_time)), retention, now) &&
         std::ranges::all_of(state.allocations_by_job().of(key), old_alloc) &&
         std::ranges::all_of(state.evaluations_by_job().of(key), old_eval);
}

}  // namespace

DiskClaim disk_claim(const store::State& state, const Allocation& alloc) {
  const Ref<Node> node = state.find<Node>(alloc.node_id);
  return {.awaited = disk_is_awaited(state, alloc),
          .node_is_down = !node || node->status != NodeStatus::ready,
          .fallback = has_started(alloc) ? "" : alloc.previous_allocation};
}

JobGarbage find_garbage(const store::State& state, const std::string& job_key, const RetentionSettings& keep,
                        Timestamp now) {
  const Ref<Job> job = state.find<Job>(job_key);
  if (job && job_is_garbage(state, *job, keep.jobs, now)) {
    return {job, state.allocations_by_job().list(job_key), state.evaluations_by_job().list(job_key),
            state.deployments_by_job().list(job_key)};
  }

  JobGarbage garbage;
  const Duration retention = job && runs_to_completion(*job) ? keep.batch_evaluations : keep.evaluations;
  std::set<std::string_view> referred_to;
  for (const Ref<Allocation>& alloc : state.allocations_by_job().of(job_key)) {
    if (has_ended(*alloc) && has_aged(alloc->modify_time, retention, now) &&
        !fills_a_slot(state, *alloc, job) && !disk_is_awaited(state, *alloc)) {
      garbage.allocations.push_back(alloc);
    } else {
      referred_to.insert({alloc->eval_id, alloc->deployment_id});
    }
  }
  for (const Ref<Evaluation>& eval : state.evaluations_by_job().of(job_key)) {
    if (is_terminal(*eval) && has_aged(eval->modify_time, retention, now) &&
        !referred_to.contains(eval->id)) {
      garbage.evaluations.push_back(eval);
    }
  }
  // The latest one stays, or a version whose rollout failed would be rolled out again.
  const Ref<Deployment> latest = job ? state.latest_deployment(*job) : nullptr;
  for (const Ref<Deployment>& deployment : state.deployments_by_job().of(job_key)) {
    if (deployment != latest && !is_active(*deployment) && !referred_to.contains(deployment->id) &&
        has_aged(deployment->modify_time, keep.deployments, now)) {
      garbage.deployments.push_back(deployment);
    }
  }
  return garbage;
}

bool is_garbage(const store::State& state, const Node& node, const RetentionSettings& keep, Timestamp now) {
  return node.status == NodeStatus::down && state.usage_of(node.id).allocations == 0 &&
         has_aged(Timestamp(std::chrono::seconds(node.status_updated_at)), keep.nodes, now);
}

bool is_garbage(const store::State& state, const CsiPlugin& plugin, const RetentionSettings& keep,
                Timestamp now) {
  return has_aged(plugin.modify_time, keep.plugins, now) && !is_plugin_in_use(state, plugin.id);
}

}  // namespace berth::server
