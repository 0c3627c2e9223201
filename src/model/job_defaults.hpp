#pragma once

#include "model/job.hpp"

namespace berth {

// Turns a job as written into the job that is stored. Idempotent, and safe on any decoded JSON.
// A caller that knows the request's region or namespace sets them first.
//
// Afterwards these optionals are set, and may be dereferenced:
//
//   Job        every string, number and bool; `update`, in which only stagger and max_parallel mean
//              anything. Each group has the merged strategies; the job's own `reschedule` and
//              `migrate` are unset.
//   TaskGroup  name, count, restart_policy, ephemeral_disk, prevent_reschedule_on_lost;
//              update in service and system jobs; reschedule_policy in service and batch jobs;
//              migrate in service jobs.
//   Task       resources, restart_policy, kill_timeout, log_config, identity.
//
// Within any block that is present, every optional string, number, bool and duration is set, except
// for LogConfig::enabled, NetworkResource::mbits, DisconnectStrategy::stop_on_client_after,
// Template::uid and gid, WaitConfig's two, ScalingPolicy::max, and those inside `connect`.
//
// Always test TaskGroup::shutdown_delay, TaskGroup::disconnect and every block not named above.
// A group without `network` has no networks, and a network's `mode` may be empty, meaning "host".
// A port's `host_network` is never empty: it is "default" unless the job names another.
void apply_defaults(Job& job);

}  // namespace berth
