#include "server/scaling.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "model/job_validation.hpp"
#include "server/jobs.hpp"

namespace berth::server {
namespace {

// No count bears on them, and parsing them again could take long.
Job without_templates(Job job) {
  for (TaskGroup& group : job.task_groups) {
    for (Task& task : group.tasks) {
      task.templates.clear();
    }
  }
  return job;
}

constexpr size_t events_kept = 20;
constexpr size_t max_event_bytes = size_t{16} << 10;

Result<const TaskGroup*> target_of(const Job& job, const ScalingRequest& request) {
  for (const auto& [key, expected] : {std::pair("Job", *job.id), std::pair("Namespace", *job.namespace_)}) {
    const auto given = request.target.find(key);
    if (given == request.target.end() || given->second.empty() || given->second == expected) continue;
    return invalid("the Target's {} is {}, but the request is for {}", key, quote(given->second),
                   quote(expected));
  }
  const auto name = request.target.find("Group");
  if (name == request.target.end()) return invalid(R"(the Target must name a "Group")");
  if (const TaskGroup* group = find_group(job, name->second)) return group;
  std::vector<std::string> known;
  for (const TaskGroup& group : job.task_groups) {
    known.push_back(quote(*group.name));
  }
  return invalid("job {} has no group {}; it has {}", quote(*job.id), quote(name->second), join(known, ", "));
}

Status check_limits(const TaskGroup& group, int64_t count) {
  if (count < 0 || count > std::numeric_limits<int>::max())
    return invalid("{} cannot be a group's count", count);
  if (group.scaling && count < *group.scaling->min) {
    return invalid("a count of {} is below the scaling policy's minimum of {}", count, *group.scaling->min);
  }
  if (group.scaling && count > *group.scaling->max) {
    return invalid("a count of {} is above the scaling policy's maximum of {}", count, *group.scaling->max);
  }
  return {};
}

// A new version would cancel the rollout, and with it the chance to revert.
Status check_at_rest(const store::State& state, const Job& job) {
  const Ref<Deployment> deployment = state.latest_deployment(job);
  if (!deployment || !is_active(*deployment)) return {};
  // The Nomad autoscaler knows this refusal by its first words.
  return invalid(
      "job scaling blocked due to active deployment {}; wait for it to end, or submit the job with "
      "another count",
      short_id(deployment->id));
}

Result<JobWriteReply> change_count(Edit& edit, const Job& job, const TaskGroup& group,
                                   const ScalingRequest& request) {
  if (request.error) return invalid("a request that reports an Error cannot have a Count");
  Status allowed = check_limits(group, *request.count);
  if (allowed) allowed = check_at_rest(edit.state(), job);
  if (!allowed) return allowed.error();

  Job scaled = job;
  std::ranges::find(scaled.task_groups, group.name, &TaskGroup::name)->count =
      static_cast<int>(*request.count);
  if (Status valid = refusal_of(validate_job(without_templates(scaled))); !valid) return valid.error();
  JobRegisterRequest update{.job = std::move(scaled),
                            .enforce_index = request.job_modify_index != 0,
                            .job_modify_index = request.job_modify_index};
  if (const auto source = edit.state().versions_of(job).front()->submission) update.submission = *source;
  return register_job(edit, std::move(update), Trigger::job_scaling);
}

void record(Edit& edit, const Job& job, const TaskGroup& group, ScalingEvent event) {
  const Ref<ScalingHistory> stored = edit.state().find<ScalingHistory>(store::job_key(job));
  ScalingHistory history =
      stored ? *stored : ScalingHistory{.job_id = *job.id, .namespace_ = *job.namespace_};
  std::erase_if(history.events, [&](const auto& entry) { return find_group(job, entry.first) == nullptr; });
  List<ScalingEvent>& events = history.events[*group.name];
  events.insert(events.begin(), std::move(event));
  events.resize(std::min(events.size(), events_kept));
  edit.put(std::move(history));
}

}  // namespace

Result<JobWriteReply> scale_job(Edit& edit, const Job& job, const ScalingRequest& request) {
  const Result<const TaskGroup*> group = target_of(job, request);
  if (!group) return group.error();
  if (request.message.size() + request.meta.text.size() > max_event_bytes)
    return invalid("Message and Meta are limited to {} KiB together", max_event_bytes >> 10);
  if (!request.meta.text.empty() && !request.meta.text.starts_with('{'))
    return invalid("Meta must be an object");

  Result<JobWriteReply> reply =
      JobWriteReply{.job_modify_index = *job.job_modify_index, .index = edit.index()};
  if (request.count) reply = change_count(edit, job, **group, request);
  if (!reply) return reply;
  record(edit, job, **group,
         {.time = edit.now(),
          .count = request.count,
          .previous_count = *(*group)->count,
          .message = request.message,
          .error = request.error,
          .meta = request.meta,
          .eval_id = reply->eval_id.empty() ? std::nullopt : std::optional(reply->eval_id),
          .create_index = edit.index()});
  return reply;
}

JobScaleStatus scale_status(const store::State& state, const Job& job) {
  JobScaleStatus status{.job_id = *job.id,
                        .namespace_ = *job.namespace_,
                        .job_create_index = *job.create_index,
                        .job_modify_index = *job.job_modify_index,
                        .job_stopped = is_stopped(job)};
  const Ref<ScalingHistory> history = state.find<ScalingHistory>(store::job_key(job));
  for (const TaskGroup& group : job.task_groups) {
    GroupScaleStatus& counts = status.task_groups[*group.name];
    counts.desired = *group.count;
    if (history && history->events.contains(*group.name)) counts.events = history->events.at(*group.name);
  }
  for (const Ref<Allocation>& alloc : state.allocations_by_job().of(store::job_key(job))) {
    const auto group = status.task_groups.find(alloc->task_group);
    if (group == status.task_groups.end() || is_terminal(*alloc)) continue;
    GroupScaleStatus& counts = group->second;
    ++counts.placed;
    if (alloc->client_status == ClientStatus::running) ++counts.running;
    if (const std::optional<bool> healthy = health_of(*alloc))
      ++(*healthy ? counts.healthy : counts.unhealthy);
  }
  return status;
}

}  // namespace berth::server
