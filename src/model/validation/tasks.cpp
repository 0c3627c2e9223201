#include <set>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "model/job_validation.hpp"
#include "model/signals.hpp"
#include "model/validation/checks.hpp"

namespace berth::validation {
namespace {

using namespace std::string_view_literals;

constexpr int min_memory_mb = 10;
constexpr int max_cores = 65535;
constexpr int unlimited_memory = -1;

// A task's name becomes the name of its directory, beside the shared one called "alloc".
void check_task_name(const Report& report, std::string_view name) {
  if (!report.require("name", name)) return;
  if (name == "alloc" || name == "." || name == "..") {
    report.error("name",
                 fmt::format("a task cannot be named {}, which already names a directory", quote(name)));
  } else if (name.find_first_of("/\\\0"sv) != std::string_view::npos) {
    report.error("name", "the name must not hold a slash, a backslash or a NUL character");
  } else if (name.size() > max_task_name_bytes) {
    report.error("name", fmt::format("the name is longer than the limit of {} bytes", max_task_name_bytes));
  }
}

void check_cpu(const Report& report, const Resources& resources) {
  if (*resources.cores == 0) {
    report.at_least("cpu", *resources.cpu, 1);
  } else if (report.between("cores", *resources.cores, 0, max_cores) && *resources.cpu != 0) {
    report.error("cores", "set cpu or cores, not both");
  }
}

void check_resources(const Report& report, const Resources& resources, const Job& job) {
  check_cpu(report, resources);
  if (report.at_least({"memory_mb", "memory"}, *resources.memory_mb, min_memory_mb)) {
    if (*resources.memory_max_mb != 0 && *resources.memory_max_mb != unlimited_memory) {
      report.at_least({"memory_max_mb", "memory_max"}, *resources.memory_max_mb, *resources.memory_mb);
    }
    report.between({"secrets_mb", "secrets"}, *resources.secrets_mb, 0, *resources.memory_mb);
  }
  if (*resources.disk_mb != 0) {
    report.warn("disk_mb", "disk is obsolete and is ignored", "set size in the group's ephemeral_disk block");
  }
  if (*resources.iops != 0) report.warn("iops", "iops is obsolete and is ignored", "remove it");
  if (resources.numa) {
    report.in("numa", "numa").one_of("affinity", resources.numa->affinity, {"none", "prefer", "require"});
  }
  for (size_t i = 0; i < resources.devices.size(); ++i) {
    const RequestedDevice& device = resources.devices[i];
    const Report block = report.in_item("devices", i, "device", device.name);
    block.require("name", device.name);
    check_constraints(block, device.constraints, ConstraintLevel::device);
    check_affinities(block, device.affinities, job);
  }
}

void check_logs(const Report& report, const LogConfig& logs, const EphemeralDisk& disk) {
  const bool files_ok = report.at_least("max_files", *logs.max_files, 1);
  const bool size_ok = report.at_least({"max_file_size_mb", "max_file_size"}, *logs.max_file_size_mb, 1);
  const int64_t total_mb = int64_t{*logs.max_files} * *logs.max_file_size_mb;
  if (files_ok && size_ok && !*logs.disabled && total_mb >= *disk.size_mb) {
    report.error("",
                 fmt::format("{} files of {} MB leave no room on the group's disk of {} MB", *logs.max_files,
                             *logs.max_file_size_mb, *disk.size_mb),
                 "lower max_files or max_file_size, or raise size in ephemeral_disk");
  }
}

void check_stopping(const Report& report, const Task& task, const TaskGroup& group, const Job& job) {
  report.at_least("shutdown_delay", task.shutdown_delay, 0s);
  report.at_least("kill_timeout", *task.kill_timeout, 0s);
  const bool is_deployed = kind_of(job) == JobKind::service && *group.update->max_parallel > 0;
  if (is_deployed && *group.update->progress_deadline > 0s &&
      *task.kill_timeout > *group.update->progress_deadline) {
    report.error(
        "kill_timeout",
        fmt::format("kill_timeout ({}) must not be longer than the update's progress_deadline ({})",
                    format_duration(*task.kill_timeout), format_duration(*group.update->progress_deadline)));
  }
  if (!task.kill_signal.empty() && !parse_signal(task.kill_signal)) {
    report.error("kill_signal", fmt::format("kill_signal {} is not a signal", quote(task.kill_signal)),
                 did_you_mean(task.kill_signal, signal_names()));
  }
}

void check_actions(const Report& report, const List<TaskAction>& actions) {
  std::set<std::string_view> seen;
  for (size_t i = 0; i < actions.size(); ++i) {
    const TaskAction& action = actions[i];
    const Report block = report.in_item("actions", i, "action", action.name);
    if (action.name.empty() || action.name.find_first_of(" \t\r\n\0"sv) != std::string::npos) {
      block.error("name", "the name must be one word");
    }
    if (!seen.insert(action.name).second) block.error("", "another action of the task has this name");
    block.require("command", action.command);
  }
}

void check_environment(const Report& report, const Task& task) {
  for (const auto& [name, value] : task.env) {
    if (name.find('\0') != std::string::npos || value.find('\0') != std::string::npos) {
      report.error("env/" + name,
                   fmt::format("env {} holds a NUL character, which a process cannot receive", quote(name)));
    }
  }
}

}  // namespace

void check_task(const Report& report, const Task& task, const TaskGroup& group, const Job& job) {
  check_task_name(report, task.name);
  if (report.require("driver", task.driver)) check_driver_config(report, task);
  check_resources(report.in("resources", "resources"), *task.resources, job);
  check_logs(report.in("log_config", "logs"), *task.log_config, *group.ephemeral_disk);
  check_stopping(report, task, group, job);
  check_constraints(report, task.constraints, ConstraintLevel::task);
  check_affinities(report, task.affinities, job);
  // Nomad checks only a group's policy, so working jobs exist whose tasks have odd ones.
  if (task.restart_policy != group.restart_policy) check_restart(report.leniently(), *task.restart_policy);
  if (task.lifecycle) {
    report.in("lifecycle", "lifecycle")
        .one_of("hook", task.lifecycle->hook, {"prestart", "poststart", "poststop"});
  }
  for (size_t i = 0; i < task.scaling_policies.size(); ++i) {
    const ScalingPolicy& policy = task.scaling_policies[i];
    if (policy.max) check_scaling_limits(report.in_item("scaling_policies", i, "scaling"), policy);
  }
  check_environment(report, task);
  check_actions(report, task.actions);
  check_task_volumes(report, task, group);
  check_task_inputs(report, task);
}

}  // namespace berth::validation
