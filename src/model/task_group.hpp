#pragma once

#include <optional>
#include <string>

#include "base/fields.hpp"
#include "base/json.hpp"
#include "base/time.hpp"
#include "base/values.hpp"
#include "model/constraint.hpp"
#include "model/credentials.hpp"
#include "model/network.hpp"
#include "model/policies.hpp"
#include "model/resources.hpp"
#include "model/scaling.hpp"
#include "model/service.hpp"
#include "model/task.hpp"
#include "model/volume_request.hpp"

namespace berth {

struct TaskGroup {
  std::optional<std::string> name;
  std::optional<int> count;
  List<Constraint> constraints;
  List<Affinity> affinities;
  List<Task> tasks;
  List<Spread> spreads;
  Map<VolumeRequest> volumes;
  std::optional<RestartPolicy> restart_policy;
  std::optional<DisconnectStrategy> disconnect;
  std::optional<ReschedulePolicy> reschedule_policy;
  std::optional<EphemeralDisk> ephemeral_disk;
  std::optional<UpdateStrategy> update;
  std::optional<MigrateStrategy> migrate;
  List<NetworkResource> networks;
  StringMap meta;
  List<Service> services;
  std::optional<Duration> shutdown_delay;
  std::optional<ScalingPolicy> scaling;
  std::optional<Consul> consul;

  // Superseded by `disconnect`.
  std::optional<Duration> stop_after_client_disconnect;
  std::optional<Duration> max_client_disconnect;
  std::optional<bool> prevent_reschedule_on_lost;
  bool operator==(const TaskGroup&) const = default;
};
BOOST_DESCRIBE_STRUCT(TaskGroup, (),
                      (name, count, constraints, affinities, tasks, spreads, volumes, restart_policy,
                       disconnect, reschedule_policy, ephemeral_disk, update, migrate, networks, meta,
                       services, shutdown_delay, scaling, consul, stop_after_client_disconnect,
                       max_client_disconnect, prevent_reschedule_on_lost))
BERTH_DECLARE_JSON(TaskGroup);

}  // namespace berth
