#include "agent/settings.hpp"

#include <filesystem>

#include "agent/access.hpp"
#include "agent/supply_settings.hpp"
#include "agent/web_interface.hpp"
#include "base/text.hpp"
#include "config/show.hpp"
#include "tzdb/system_zones.hpp"

namespace berth::agent {
namespace {

using config::ClientConfig;
using config::Strings;

// Zero stands for "not set", and keeps the part's own default.
template <class Setting, class Value>
void take(Setting& setting, Value value) {
  if (value != Value{}) setting = static_cast<Setting>(value);
}

template <class Setting, class Value>
void take(Setting& setting, const std::optional<Value>& value) {
  if (value) setting = static_cast<Setting>(*value);
}

// The comma-separated items of an option, and of its older spelling. Nothing if neither is written.
std::optional<Strings> list_option(const ClientConfig& client, std::string_view name) {
  const std::string older = replace_all(replace_all(name, "denylist", "blacklist"), "allowlist", "whitelist");
  std::optional<Strings> items;
  for (const auto& [key, text] : client.options) {
    if (key != name && key != older) continue;
    if (!items) items.emplace();
    for (const std::string_view item : split(text, ',')) {
      if (!trim(item).empty()) items->emplace_back(trim(item));
    }
  }
  return items;
}

host::NameFilter filter_of(const ClientConfig& client, const std::string& subject) {
  return {.allowed = list_option(client, subject + ".allowlist").value_or(Strings()),
          .denied = list_option(client, subject + ".denylist").value_or(Strings())};
}

// "/a/b/" and "a/b" name the same cgroup.
std::string without_spare_slashes(std::string_view path) {
  Strings names;
  for (const std::string_view name : split(path, '/')) {
    if (!name.empty()) names.emplace_back(name);
  }
  return join(names, "/");
}

void take_scheduler_defaults(SchedulerConfig& scheduler, const config::SchedulerDefaults& written) {
  take(scheduler.scheduler_algorithm, parse_enum<SchedulerAlgorithm>(written.scheduler_algorithm));
  take(scheduler.memory_oversubscription_enabled, written.memory_oversubscription_enabled);
  take(scheduler.reject_job_registration, written.reject_job_registration);
  take(scheduler.pause_eval_broker, written.pause_eval_broker);
  PreemptionConfig& preemption = scheduler.preemption_config;
  take(preemption.system_scheduler_enabled, written.preemption_config.system_scheduler_enabled);
  take(preemption.sys_batch_scheduler_enabled, written.preemption_config.sysbatch_scheduler_enabled);
  take(preemption.batch_scheduler_enabled, written.preemption_config.batch_scheduler_enabled);
  take(preemption.service_scheduler_enabled, written.preemption_config.service_scheduler_enabled);
}

server::IdentitySettings identity_settings(const config::AgentConfig& config) {
  server::IdentitySettings settings{.issuer = config.server.oidc_issuer};
  for (const config::Vault& vault : config.vault) {
    const config::WorkloadIdentity& written = vault.default_identity;
    server::VaultIdentity& chosen = settings.vaults[vault.name.empty() ? "default" : vault.name];
    // The built-in lifetime goes with the built-in audience.
    if (written.aud) chosen.identity = {.audience = *written.aud};
    take(chosen.identity.ttl, written.ttl);
    take(chosen.identity.env, written.env);
    take(chosen.identity.file, written.file);
    chosen.identity.filepath = written.filepath;
    chosen.extra_claims = written.extra_claims;
  }
  return settings;
}

config::Endpoint own_server(config::Endpoint listener) {
  if (listener.host == "0.0.0.0" || listener.host == "::") listener.host = "127.0.0.1";
  return listener;
}

}  // namespace

void complete(config::AgentConfig& config, const std::string& host_name, const std::string& data_dir) {
  if (config.name.empty()) config.name = host_name;
  config.data_dir = data_dir;
  const auto default_to = [&](std::string& directory, const char* name) {
    if (directory.empty()) directory = std::filesystem::path(data_dir) / name;
  };
  default_to(config.server.data_dir, "server");
  default_to(config.client.state_dir, "client");
  default_to(config.client.alloc_dir, "alloc");
  default_to(config.client.host_volumes_dir, "host_volumes");
  default_to(config.client.host_volume_plugin_dir, "host_volume_plugins");
  default_to(config.client.local_volumes.directory, "local_volumes");
}

server::Settings server_settings(const Plan& plan) {
  const config::ServerConfig& server = plan.config().server;
  server::Settings settings{.region = plan.config().region};
  take(settings.heartbeats.min_ttl, server.min_heartbeat_ttl);
  take(settings.heartbeats.grace, server.heartbeat_grace);
  take(settings.heartbeats.max_per_second, server.max_heartbeats_per_second);
  take(settings.heartbeats.ttl_after_restart, server.failover_heartbeat_ttl);
  take(settings.failover.by_time, server.volume_failover.by_time);
  take(settings.retention.interval, server.job_gc_interval.value);
  take(settings.retention.jobs, server.job_gc_threshold.value);
  take(settings.retention.evaluations, server.eval_gc_threshold.value);
  take(settings.retention.batch_evaluations, server.batch_eval_gc_threshold.value);
  take(settings.retention.deployments, server.deployment_gc_threshold.value);
  take(settings.retention.nodes, server.node_gc_threshold.value);
  take(settings.retention.plugins, server.csi_plugin_gc_threshold.value);
  take(settings.retention.tokens, server.acl_token_gc_threshold.value);
  settings.acl = acl_settings(plan.config());
  take(settings.keyring.interval, server.root_key_gc_interval.value);
  take(settings.keyring.retention, server.root_key_gc_threshold.value);
  take(settings.keyring.rotation, server.root_key_rotation_threshold.value);
  settings.identities = identity_settings(plan.config());
  take_scheduler_defaults(settings.scheduler, server.default_scheduler_config);
  take(settings.events.enabled, server.enable_event_broker);
  take(settings.events.buffer_size, server.event_buffer_size);
  take(settings.restore_settling_time, server.restore_settling_time);
  take(settings.job_default_priority, server.job_default_priority);
  take(settings.job_max_priority, server.job_max_priority);
  take(settings.job_max_count, server.job_max_count);
  take(settings.job_tracked_versions, server.job_tracked_versions);
  if (const auto& size = server.job_max_source_size.value) settings.job_max_source_bytes = size->bytes;
  settings.time_zones = tzdb::system_zones();
  return settings;
}

client::Settings client_settings(const Plan& plan) {
  const ClientConfig& client = plan.config().client;
  client::Settings settings{.servers = plan.addresses.servers, .region = plan.config().region};
  if (plan.config().server.enabled) settings.servers = {to_string(own_server(plan.addresses.rpc))};
  settings.is_beside_server = plan.config().server.enabled;
  take(settings.gc_max_allocs, client.gc_max_allocs);
  take(settings.gc_disk_usage_threshold, client.gc_disk_usage_threshold);
  take(settings.gc_inode_usage_threshold, client.gc_inode_usage_threshold);
  take(settings.gc_interval, client.gc_interval);
  take(settings.max_kill_timeout, client.max_kill_timeout.value);
  take(settings.cgroup_parent, without_spare_slashes(client.cgroup_parent));
  settings.map_ports_on_all_addresses =
      client.networking.bind_wildcard_default_host_network.value_or(true) && client.host_network.empty();
  take(settings.env_denylist, list_option(client, "env.denylist"));
  take(settings.user_denylist, list_option(client, "user.denylist"));
  take(settings.user_checked_drivers, list_option(client, "user.checked_drivers"));
  settings.templates = template_settings(client.template_);
  return settings;
}

std::optional<DrainSpec> shutdown_drain(const Plan& plan) {
  const config::ClientConfig& client = plan.config().client;
  if (!client.enabled || !plan.loaded.findings.was_written("client.drain_on_shutdown")) return std::nullopt;
  const auto& [deadline, force, ignore_system_jobs] = client.drain_on_shutdown;
  DrainSpec spec{default_drain_deadline, ignore_system_jobs.value_or(false)};
  if (const Result<Duration> given = parse_duration(deadline)) spec.deadline = *given;
  if (force.value_or(false)) spec.deadline = forced_drain_deadline;
  return spec;
}

bool permits_driver(const Plan& plan, const std::string& driver) {
  return filter_of(plan.config().client, "driver").permits(driver);
}

drivers::RawExecOptions raw_exec_options(const Plan& plan) {
  const config::RawExecConfig& written = plan.loaded.raw_exec;
  const bool permitted = permits_driver(plan, "raw_exec");
  return {.enabled = permitted && written.enabled.value_or(false),
          .denied_envvars = written.denied_envvars,
          .denied_host_uids = written.denied_host_uids,
          .denied_host_gids = written.denied_host_gids};
}

artifacts::Settings artifact_settings(const Plan& plan) {
  const config::Artifact& written = plan.config().client.artifact;
  artifacts::Settings settings{.inspect_links = !written.disable_artifact_inspection.value_or(false),
                               .isolate = !written.disable_filesystem_isolation.value_or(false)};
  take(settings.http_timeout, written.http_read_timeout);
  take(settings.git_timeout, written.git_timeout);
  if (written.http_max_size) settings.max_download_bytes = written.http_max_size->bytes;
  if (written.decompression_size_limit) settings.max_unpacked_bytes = written.decompression_size_limit->bytes;
  take(settings.max_unpacked_files, written.decompression_file_count_limit);
  take(settings.extra_paths, written.filesystem_isolation_extra_paths);
  for (const std::string_view name : split(written.set_environment_variables, ',')) {
    if (!trim(name).empty()) settings.inherited_variables.emplace_back(trim(name));
  }
  return settings;
}

host::FingerprintOptions fingerprint_options(const Plan& plan) {
  const ClientConfig& client = plan.config().client;
  const auto no_link_local = client.options.find("fingerprint.network.disallow_link_local");
  return {
      .filter = filter_of(client, "fingerprint"),
      .total_compute = client.cpu_total_compute,
      .reserved_compute = client.reserved.cpu,
      .reservable_cores = client.reservable_cores,
      .reserved_cores = client.reserved.cores,
      .memory_mb = client.memory_total_mb,
      .disk_mb = client.disk_total_mb,
      .interface = plan.addresses.network_interface,
      .preferred_family = client.preferred_address_family,
      .allow_link_local = no_link_local == client.options.end() || parse_bool(no_link_local->second) != true,
      .mbits = static_cast<int>(client.network_speed)};
}

Node configured_node(const Plan& plan) {
  const ClientConfig& client = plan.config().client;
  Node node{.name = plan.config().name,
            .datacenter = plan.config().datacenter,
            .node_class = client.node_class,
            .node_pool = client.node_pool,
            .http_addr = to_string(plan.addresses.advertised_http),
            .tls_enabled = plan.config().tls.http,
            .meta = client.meta,
            .node_max_allocs = static_cast<int>(client.node_max_allocs)};
  take(node.node_resources.min_dynamic_port, client.min_dynamic_port);
  take(node.node_resources.max_dynamic_port, client.max_dynamic_port);
  node.reserved_resources.memory.memory_mb = client.reserved.memory;
  node.reserved_resources.disk.disk_mb = client.reserved.disk;
  node.reserved_resources.networks.reserved_host_ports = client.reserved.reserved_ports;
  for (const auto& [name, network] : plan.addresses.host_networks) {
    node.host_networks[name] = {name, network.cidr, network.interface, network.reserved_ports};
  }
  return node;
}

api::AgentInfo agent_info(const Plan& plan) {
  return {.config = {to_public_json(plan.loaded, plan.addresses)}, .ui = shown_ui_config(plan.config().ui)};
}

}  // namespace berth::agent
