#include "model/job.hpp"

#include <algorithm>

namespace berth {
namespace {

void forget_server_fields(ScalingPolicy& policy) {
  policy.id.clear();
  policy.create_index = 0;
  policy.modify_index = 0;
}

Job without_server_fields(Job job) {
  job.nomad_token_id.reset();
  job.status.reset();
  job.status_description.reset();
  job.stable.reset();
  job.version.reset();
  job.submit_time.reset();
  job.create_index.reset();
  job.modify_index.reset();
  job.job_modify_index.reset();
  job.version_tag.reset();
  for (TaskGroup& group : job.task_groups) {
    if (group.scaling) forget_server_fields(*group.scaling);
    for (Task& task : group.tasks) {
      for (ScalingPolicy& policy : task.scaling_policies) {
        forget_server_fields(policy);
      }
    }
  }
  return job;
}

}  // namespace

JobKind kind_of(const Job& job) {
  if (job.type == "batch") return JobKind::batch;
  if (job.type == "system") return JobKind::system;
  if (job.type == "sysbatch") return JobKind::sysbatch;
  return JobKind::service;
}

bool runs_on_every_node(const Job& job) {
  const JobKind kind = kind_of(job);
  return kind == JobKind::system || kind == JobKind::sysbatch;
}

bool runs_to_completion(const Job& job) {
  const JobKind kind = kind_of(job);
  return kind == JobKind::batch || kind == JobKind::sysbatch;
}

const TaskGroup* find_group(const Job& job, std::string_view name) {
  const auto found =
      std::ranges::find_if(job.task_groups, [&](const TaskGroup& group) { return group.name == name; });
  return found == job.task_groups.end() ? nullptr : &*found;
}

const Task* find_task(const TaskGroup& group, std::string_view name) {
  const auto found = std::ranges::find(group.tasks, name, &Task::name);
  return found == group.tasks.end() ? nullptr : &*found;
}

bool is_stopped(const Job& job) {
  return job.stop.value_or(false);
}

bool is_template(const Job& job) {
  return job.periodic || (job.parameterized_job && !job.dispatched);
}

bool is_child(const Job& job) {
  return job.parent_id && !job.parent_id->empty();
}

bool same_spec(const Job& left, const Job& right) {
  return without_server_fields(left) == without_server_fields(right);
}

}  // namespace berth
