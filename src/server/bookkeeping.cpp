#include "server/bookkeeping.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "model/dispatch.hpp"
#include "server/launches/dependency_rules.hpp"
#include "server/rollout.hpp"

namespace berth::server {
namespace {

using store::Change;

// Copies of stored objects, changed bit by bit and then put back once.
template <class T>
class Drafts {
 public:
  explicit Drafts(Edit& edit) : edit_(edit) {}

  // Null if there is no such object.
  T* find(const std::string& key) {
    if (const auto draft = drafts_.find(key); draft != drafts_.end()) return &draft->second;
    const Ref<T> stored = edit_.state().find<T>(key);
    return stored ? &drafts_.emplace(key, *stored).first->second : nullptr;
  }

  void put_changed() {
    for (auto& [key, draft] : drafts_) {
      if (draft != *edit_.state().find<T>(key)) edit_.put(std::move(draft));
    }
  }

 private:
  Edit& edit_;
  std::map<std::string, T> drafts_;
};

int& counter_for(GroupSummary& group, ClientStatus status) {
  switch (status) {
    case ClientStatus::pending:
      return group.starting;
    case ClientStatus::running:
      return group.running;
    case ClientStatus::complete:
      return group.complete;
    case ClientStatus::failed:
      return group.failed;
    case ClientStatus::lost:
      return group.lost;
    case ClientStatus::unknown:
      break;
  }
  return group.unknown;
}

// `before` is null if the allocation has just joined the deployment.
void count_change(DeploymentState& group, const Allocation* before, const Allocation& after, Timestamp now) {
  if (before == nullptr) {
    ++group.placed_allocs;
    if (!group.require_progress_by) renew_progress_deadline(group, now);
  }
  const bool was_healthy = before != nullptr && counts_as_healthy(*before);
  if (counts_as_healthy(after) && !was_healthy) {
    ++group.healthy_allocs;
    renew_progress_deadline(group, now);
  }
  if (!counts_as_healthy(after) && was_healthy) --group.healthy_allocs;
  const bool was_unhealthy = before != nullptr && health_of(*before) == false;
  if (health_of(after) == false && !was_unhealthy) ++group.unhealthy_allocs;
}

std::string_view status_of(const store::State& state, const Job& job) {
  if (is_stopped(job)) return job_dead;
  const std::string key = store::job_key(job);
  if (state.is_held_back(key)) return job_pending;
  if (kind_of(job) == JobKind::system || is_template(job)) return job_running;
  const auto runs = [](const Ref<Allocation>& alloc) { return !is_terminal(*alloc); };
  if (std::ranges::any_of(state.allocations_by_job().of(key), runs)) return job_running;
  return state.open_evaluations_by_job().of(key).empty() ? job_dead : job_pending;
}

std::string description_of(const store::State& state, const std::string& job_key) {
  if (const Ref<Timetable> timetable = state.find<Timetable>(job_key)) return timetable->remark;
  if (const Ref<ChildTurn> turn = state.find<ChildTurn>(job_key); turn && turn->queued) {
    return std::string(waits_for_its_turn);
  }
  const Ref<DependencyWait> wait = state.find<DependencyWait>(job_key);
  return wait ? "waits for " + describe_wait(wait->awaited) : "";
}

// A child that is gone counts as dead.
int64_t& counter_for(ChildrenSummary& children, const Ref<Job>& child) {
  if (!child || child->status == job_dead) return children.dead;
  return child->status == job_running ? children.running : children.pending;
}

template <class T>
void add_owners(const Edit& edit, std::set<std::string>& job_keys) {
  for (const Change<T>& change : edit.changes().of<T>()) {
    job_keys.insert(store::owner_key(change.latest()));
  }
}

}  // namespace

bool counts_as_healthy(const Allocation& alloc) {
  return health_of(alloc) == true && !is_terminal(alloc) && alloc.client_status != ClientStatus::unknown;
}

void renew_progress_deadline(DeploymentState& group, Timestamp now) {
  if (group.progress_deadline > 0s) group.require_progress_by = saturating_add(now, group.progress_deadline);
}

void update_summaries(Edit& edit) {
  Drafts<JobSummary> summaries(edit);
  for (const auto& [key, before, after] : edit.changes().of<Allocation>()) {
    if (!after || (before && before->client_status == after->client_status)) continue;
    JobSummary* summary = summaries.find(store::owner_key(*after));
    if (summary == nullptr || after->job->create_index != summary->create_index) continue;
    GroupSummary& group = summary->summary[after->task_group];
    if (before) --counter_for(group, before->client_status);
    ++counter_for(group, after->client_status);
  }
  summaries.put_changed();
}

void update_deployment_counts(Edit& edit) {
  Drafts<Deployment> deployments(edit);
  for (const auto& [key, before, after] : edit.changes().of<Allocation>()) {
    if (!after || after->deployment_id.empty()) continue;
    Deployment* deployment = deployments.find(after->deployment_id);
    if (deployment == nullptr || !is_active(*deployment)) continue;
    const auto group = deployment->task_groups.find(after->task_group);
    if (group == deployment->task_groups.end()) continue;
    const bool joined = !before || before->deployment_id != after->deployment_id;
    count_change(group->second, joined ? nullptr : before.get(), *after, edit.now());
  }
  deployments.put_changed();
}

void reopen_deadlines(Edit& edit) {
  Drafts<Deployment> deployments(edit);
  for (const auto& [id, before, after] : edit.changes().of<Deployment>()) {
    if (!before || !after || !is_active(*after)) continue;
    for (const auto& [name, was] : before->task_groups) {
      const auto is = after->task_groups.find(name);
      if (is == after->task_groups.end() || !rollout::has_reached_goal(was)) continue;
      if (is->second.healthy_allocs < was.healthy_allocs || !rollout::has_reached_goal(is->second)) {
        renew_progress_deadline(deployments.find(id)->task_groups.at(name), edit.now());
      }
    }
  }
  deployments.put_changed();
}

void update_job_statuses(Edit& edit) {
  std::set<std::string> keys;
  for (const Change<Job>& change : edit.changes().of<Job>()) {
    keys.insert(change.key);
  }
  add_owners<Evaluation>(edit, keys);
  add_owners<Timetable>(edit, keys);
  add_owners<ChildTurn>(edit, keys);
  add_owners<DependencyWait>(edit, keys);
  for (const auto& [key, before, after] : edit.changes().of<Allocation>()) {
    if (after && (!before || is_terminal(*before) != is_terminal(*after)))
      keys.insert(store::owner_key(*after));
  }
  for (const std::string& key : keys) {
    const Ref<Job> job = edit.state().find<Job>(key);
    if (!job) continue;
    const std::string_view status = status_of(edit.state(), *job);
    std::string description = description_of(edit.state(), key);
    if (job->status == status && job->status_description == description) continue;
    Job updated = *job;
    updated.status = status;
    updated.status_description = std::move(description);
    edit.put(std::move(updated));
  }
}

void update_children_summaries(Edit& edit) {
  Drafts<JobSummary> summaries(edit);
  for (const Change<Job>& change : edit.changes().of<Job>()) {
    const Job& child = change.latest();
    if (!is_child(child)) continue;
    JobSummary* summary = summaries.find(store::job_key(*child.namespace_, *child.parent_id));
    // The children of a purged namesake were never counted.
    if (summary == nullptr || child.create_index < summary->create_index) continue;
    if (change.before) --counter_for(summary->children, change.before);
    ++counter_for(summary->children, change.after);
  }
  for (const Change<ChildTurn>& change : edit.changes().of<ChildTurn>()) {
    const std::string parent = store::job_key(change.latest().namespace_, change.latest().parent_id);
    if (JobSummary* summary = summaries.find(parent)) {
      summary->children.queued = std::ssize(edit.state().launches().children_of(parent).queued);
    }
  }
  summaries.put_changed();
}

}  // namespace berth::server
