#include "server/scheduler_config.hpp"

#include "scheduler/configuration.hpp"

namespace berth::server {

const SchedulerConfig& scheduler_config(const store::State& state) {
  static const SchedulerConfig until_seeded;
  const auto& rows = state.table<SchedulerConfig>().rows();
  return rows.empty() ? until_seeded : *rows.begin()->second;
}

void seed_scheduler_config(Edit& edit) {
  if (edit.state().table<SchedulerConfig>().size() == 0) edit.put(edit.settings().scheduler);
}

bool set_scheduler_config(Edit& edit, SchedulerConfig config, std::optional<uint64_t> expected_index) {
  const SchedulerConfig& stored = scheduler_config(edit.state());
  if (expected_index && *expected_index != stored.modify_index) return false;
  config.create_index = stored.create_index;
  edit.put(config);
  return true;
}

Status accepts_jobs(const store::State& state) {
  if (!scheduler_config(state).reject_job_registration) return {};
  return make_error(ErrorKind::forbidden,
                    "job registration, dispatch and scaling are disabled by the scheduler's configuration; "
                    "`berth operator scheduler set-config -reject-job-registration=false` allows them again");
}

void warn_of_memory_max(const store::State& state, const Job& job, JobFindings& findings) {
  if (scheduler::config_for(job, state, scheduler_config(state)).memory_oversubscription_enabled) return;
  for (const TaskGroup& group : job.task_groups) {
    for (const Task& task : group.tasks) {
      if (task.resources->memory_max_mb.value_or(0) == 0) continue;
      findings.push_back({.severity = Severity::warning,
                          .message = fmt::format("memory_max of task {} has no effect, since this cluster's "
                                                 "memory_oversubscription_enabled is off",
                                                 quote(task.name))});
    }
  }
}

}  // namespace berth::server
