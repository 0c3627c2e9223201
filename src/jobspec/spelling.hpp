#pragma once

#include <array>
#include <string_view>

#include "model/job.hpp"

// How job files spell the model's fields. The rule: a field has the name of its member; a struct or a
// map is a block, and anything else an argument; a list of blocks is named in the singular. This
// table holds the exceptions.
namespace berth::jobspec {

enum class Role {
  by_type,
  required,
  label,
  argument,           // A map that is written with `=`.
  block_or_argument,  // A map that may be written either way.
  unread,             // Not in job files, or read by code of its own.
};

struct Spelling {
  const void* field = nullptr;
  Role role = Role::by_type;
  std::string_view name;  // Empty if it follows the rule.
};

namespace spelled {

// Gives each field an address by which to look it up.
template <auto Pointer>
inline constexpr char key = 0;

template <auto Pointer>
constexpr Spelling as(std::string_view name) {
  return {&key<Pointer>, Role::by_type, name};
}

template <auto Pointer>
constexpr Spelling as(Role role) {
  return {&key<Pointer>, role, ""};
}

using enum Role;

inline constexpr auto exceptions = std::to_array<Spelling>({
    as<&Job::task_groups>("group"),
    as<&Job::parameterized_job>("parameterized"),
    as<&Job::depends_on>("depends_on"),
    as<&Job::meta>(block_or_argument),
    as<&Job::stop>(unread),
    as<&Job::parent_id>(unread),
    as<&Job::dispatched>(unread),
    as<&Job::dispatch_idempotency_token>(unread),
    as<&Job::payload>(unread),
    as<&Job::consul_namespace>(unread),
    as<&Job::vault_namespace>(unread),
    as<&Job::nomad_token_id>(unread),
    as<&Job::status>(unread),
    as<&Job::status_description>(unread),
    as<&Job::stable>(unread),
    as<&Job::version>(unread),
    as<&Job::submit_time>(unread),
    as<&Job::create_index>(unread),
    as<&Job::modify_index>(unread),
    as<&Job::job_modify_index>(unread),
    as<&Job::version_tag>(unread),
    as<&PeriodicConfig::spec>("cron"),
    as<&PeriodicConfig::specs>("crons"),
    as<&PeriodicConfig::spec_type>(unread),
    as<&JobDependency::job_id>(label),
    as<&MultiregionRegion::name>(label),

    as<&Constraint::l_target>("attribute"),
    as<&Constraint::r_target>("value"),
    as<&Constraint::operand>("operator"),
    as<&Affinity::l_target>("attribute"),
    as<&Affinity::r_target>("value"),
    as<&Affinity::operand>("operator"),
    as<&Spread::spread_target>("target"),
    as<&SpreadTarget::value>(label),

    as<&TaskGroup::name>(label),
    as<&TaskGroup::meta>(block_or_argument),
    as<&TaskGroup::restart_policy>("restart"),
    as<&TaskGroup::reschedule_policy>("reschedule"),
    as<&EphemeralDisk::size_mb>("size"),
    as<&VolumeRequest::name>(label),
    as<&VolumeCreation::parameters>(block_or_argument),
    as<&ScalingPolicy::id>(unread),
    as<&ScalingPolicy::namespace_>(unread),
    as<&ScalingPolicy::target>(unread),
    as<&ScalingPolicy::create_index>(unread),
    as<&ScalingPolicy::modify_index>(unread),

    as<&NetworkResource::dynamic_ports>("port"),
    as<&NetworkResource::reserved_ports>("reserved_ports"),
    as<&Port::label>(label),
    as<&Port::value>("static"),
    as<&CniConfig::args>(argument),

    as<&Task::name>(label),
    as<&Task::env>(block_or_argument),
    as<&Task::meta>(block_or_argument),
    as<&Task::restart_policy>("restart"),
    as<&Task::log_config>("logs"),
    as<&Task::csi_plugin_config>("csi_plugin"),
    as<&Task::scaling_policies>(unread),
    as<&Task::identity>(unread),
    as<&TaskLifecycle::hook>(required),
    as<&TaskAction::name>(label),
    as<&TaskAction::command>(required),
    as<&LogConfig::max_file_size_mb>("max_file_size"),
    as<&Resources::memory_mb>("memory"),
    as<&Resources::memory_max_mb>("memory_max"),
    as<&Resources::disk_mb>("disk"),
    as<&Resources::secrets_mb>("secrets"),
    as<&RequestedDevice::name>(label),
    as<&Secret::name>(label),
    as<&WorkloadIdentity::audience>("aud"),

    as<&TaskArtifact::getter_source>("source"),
    as<&TaskArtifact::getter_options>("options"),
    as<&TaskArtifact::getter_headers>("headers"),
    as<&TaskArtifact::getter_mode>("mode"),
    as<&TaskArtifact::getter_insecure>("insecure"),
    as<&TaskArtifact::relative_dest>("destination"),
    as<&Template::source_path>("source"),
    as<&Template::dest_path>("destination"),
    as<&Template::embedded_tmpl>("data"),
    as<&Template::left_delim>("left_delimiter"),
    as<&Template::right_delim>("right_delimiter"),
    as<&Template::envvars>("env"),
    as<&Template::err_missing_key>("error_on_missing_key"),

    as<&Service::port_label>("port"),
    as<&Service::task_name>("task"),
    as<&ServiceCheck::port_label>("port"),
    as<&ServiceCheck::task_name>("task"),
    as<&SidecarTask::log_config>("logs"),
    as<&SidecarProxy::upstreams>("upstreams"),
    as<&SidecarProxy::expose_config>(unread),
    as<&ExposeConfig::path>(unread),
    as<&GatewayProxy::envoy_gateway_bind_addresses>("envoy_gateway_bind_addresses"),
    as<&GatewayBindAddress::name>(label),
});

}  // namespace spelled

template <auto Pointer>
consteval Spelling spelling_of() {
  for (const Spelling& exception : spelled::exceptions) {
    if (exception.field == &spelled::key<Pointer>) return exception;
  }
  return {};
}

}  // namespace berth::jobspec
