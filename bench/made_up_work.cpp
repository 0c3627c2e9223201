#include "made_up_work.hpp"

#include <utility>

namespace berth::bench {
namespace {

// With the events that a real client has for a plain task.
TaskState made_up_state(Timestamp started_at, bool is_stopped) {
  TaskState task{.state = is_stopped ? TaskPhase::dead : TaskPhase::running, .started_at = started_at};
  const std::string preparing = "Preparing the task's directory";
  task.events = {
      {.type = "Received", .time = started_at, .display_message = "The node has received the task"},
      {.type = "Task Setup",
       .time = started_at,
       .display_message = preparing,
       .message = preparing,
       .details = {{"message", preparing}}},
      {.type = "Started", .time = started_at, .display_message = "The task has started"}};
  if (is_stopped) task.finished_at = started_at;
  return task;
}

}  // namespace

void MadeUpWork::report_anew() {
  counts_.unacknowledged -= std::ssize(std::exchange(unreported_allocations_, {})) +
                            std::ssize(std::exchange(unreported_mounts_, {}));
  note_acknowledged();
  for (const auto& [id, tasks] : tasks_) {
    unreported_allocations_.push_back(id);
    ++counts_.unacknowledged;
  }
}

void MadeUpWork::take(const Assigned& assigned, Timestamp now) {
  if (assigned.complete) keep_only(assigned);
  for (const AssignedAllocation& alloc : assigned.allocations) {
    run(alloc, now);
  }
  for (const std::string& id : assigned.removed) {
    forget(id);
  }
  for (const CsiGrant& grant : assigned.grants) {
    if (grant.generation != 0) mount(grant);
  }
}

void MadeUpWork::keep_only(const Assigned& all) {
  std::set<std::string> unlisted;
  for (const auto& [id, tasks] : tasks_) {
    unlisted.insert(unlisted.end(), id);
  }
  for (const AssignedAllocation& alloc : all.allocations) {
    unlisted.erase(alloc.id);
  }
  for (const std::string& id : unlisted) {
    forget(id);
  }
  counts_.mounted -= std::ssize(std::exchange(mounted_, {}));  // Its grants bring them back.
}

void MadeUpWork::forget(const std::string& alloc_id) {
  const auto gone = tasks_.extract(alloc_id);
  if (gone && !gone.mapped().are_stopped) --counts_.assigned;
  counts_.unacknowledged -= static_cast<int64_t>(std::erase(unreported_allocations_, alloc_id));
}

void MadeUpWork::run(const AssignedAllocation& alloc, Timestamp now) {
  const auto [entry, is_new] = tasks_.try_emplace(alloc.id);
  Tasks& tasks = entry->second;
  if (is_new) {
    ++counts_.assigned;
    tasks.started_at = now;
    for (const auto& [name, resources] : alloc.allocated_resources.tasks) {
      tasks.names.push_back(name);
    }
  }
  const bool stops = alloc.desired_status != DesiredStatus::run && !std::exchange(tasks.are_stopped, true);
  if (stops) --counts_.assigned;
  const bool is_redeployed = std::exchange(tasks.deployment_id, alloc.deployment_id) != alloc.deployment_id;
  if (!is_new && !stops && !is_redeployed) return;
  unreported_allocations_.push_back(alloc.id);
  ++counts_.unacknowledged;
}

void MadeUpWork::mount(const CsiGrant& grant) {
  const bool is_wanted = grant.step == ClaimStep::granted;
  if (is_wanted && mounted_.insert(grant.claim_id).second) ++counts_.mounted;
  if (!is_wanted && mounted_.erase(grant.claim_id) > 0) --counts_.mounted;
  const MountStatus status{.step = is_wanted ? MountStep::published : MountStep::released};
  unreported_mounts_.push_back({grant.claim_id, grant.generation, status});
  ++counts_.unacknowledged;
}

std::optional<protocol::Reports> MadeUpWork::next_reports() {
  if (in_flight_ > 0 || (unreported_allocations_.empty() && unreported_mounts_.empty())) return std::nullopt;
  protocol::Reports reports{.mounts = std::exchange(unreported_mounts_, {})};
  for (const std::string& id : std::exchange(unreported_allocations_, {})) {
    reports.allocations.push_back(report_on(id));
  }
  in_flight_ = std::ssize(reports.allocations) + std::ssize(reports.mounts);
  return reports;
}

void MadeUpWork::note_acknowledged() {
  counts_.unacknowledged -= std::exchange(in_flight_, 0);
}

protocol::AllocReport MadeUpWork::report_on(const std::string& alloc_id) const {
  const Tasks& tasks = tasks_.at(alloc_id);
  protocol::AllocReport report{
      .id = alloc_id,
      .client_status = tasks.are_stopped ? ClientStatus::complete : ClientStatus::running,
      .deployment_id = tasks.deployment_id};
  report.healthy = true;
  for (const std::string& name : tasks.names) {
    report.task_states[name] = made_up_state(tasks.started_at, tasks.are_stopped);
  }
  return report;
}

}  // namespace berth::bench
