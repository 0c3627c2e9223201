#pragma once

#include <optional>
#include <string>

#include "base/fields.hpp"
#include "base/json.hpp"
#include "base/time.hpp"
#include "base/values.hpp"
#include "model/constraint.hpp"
#include "model/credentials.hpp"
#include "model/policies.hpp"
#include "model/resources.hpp"
#include "model/scaling.hpp"
#include "model/service.hpp"
#include "model/task_files.hpp"
#include "model/volume_request.hpp"

namespace berth {

struct TaskLifecycle {
  std::string hook;  // "prestart", "poststart" or "poststop".
  bool sidecar = false;
  bool operator==(const TaskLifecycle&) const = default;
};
BOOST_DESCRIBE_STRUCT(TaskLifecycle, (), (hook, sidecar))

struct TaskAction {
  std::string name;
  std::string command;
  StringList args;
  bool operator==(const TaskAction&) const = default;
};
BOOST_DESCRIBE_STRUCT(TaskAction, (), (name, command, args))

struct TaskScheduleCron {
  std::string start;
  std::string end;
  std::string timezone;
  bool operator==(const TaskScheduleCron&) const = default;
};
BOOST_DESCRIBE_STRUCT(TaskScheduleCron, (), (start, end, timezone))

struct TaskSchedule {
  std::optional<TaskScheduleCron> cron;
  bool operator==(const TaskSchedule&) const = default;
};
BOOST_DESCRIBE_STRUCT(TaskSchedule, (), (cron))

struct Task {
  std::string name;
  std::string driver;
  std::string user;
  std::optional<TaskLifecycle> lifecycle;
  RawJson config;  // The driver's settings, with ${...} left for the node to resolve.
  List<Constraint> constraints;
  List<Affinity> affinities;
  StringMap env;
  List<Service> services;
  std::optional<Resources> resources;
  std::optional<RestartPolicy> restart_policy;
  StringMap meta;
  std::optional<Duration> kill_timeout;
  std::optional<LogConfig> log_config;
  List<TaskArtifact> artifacts;
  std::optional<Vault> vault;
  std::optional<Consul> consul;
  List<Template> templates;
  std::optional<DispatchPayloadConfig> dispatch_payload;
  List<VolumeMount> volume_mounts;
  std::optional<TaskCsiPluginConfig> csi_plugin_config;
  bool leader = false;
  Duration shutdown_delay{};
  std::string kill_signal;
  std::string kind;
  List<ScalingPolicy> scaling_policies;
  List<Secret> secrets;
  std::optional<WorkloadIdentity> identity;  // The one named "default".
  List<WorkloadIdentity> identities;
  List<TaskAction> actions;
  std::optional<TaskSchedule> schedule;
  bool operator==(const Task&) const = default;
};
BOOST_DESCRIBE_STRUCT(Task, (),
                      (name, driver, user, lifecycle, config, constraints, affinities, env, services,
                       resources, restart_policy, meta, kill_timeout, log_config, artifacts, vault, consul,
                       templates, dispatch_payload, volume_mounts, csi_plugin_config, leader, shutdown_delay,
                       kill_signal, kind, scaling_policies, secrets, identity, identities, actions, schedule))
BERTH_FIELD(Task, csi_plugin_config, .omit_empty = true)
BERTH_DECLARE_JSON(Task);

}  // namespace berth
