#include "config/support.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "config/addresses.hpp"
#include "config/merge.hpp"

namespace berth::config {
namespace {

using enum Treatment;

bool joins_by_cloud(const AgentConfig& config) {
  return std::ranges::any_of(join_addresses(config.server), is_auto_join);
}

bool expects_even_number(const AgentConfig& config) {
  const int64_t expected = config.server.bootstrap_expect;
  return expected > 0 && expected % 2 == 0 && config.server.etcd.endpoints.empty();
}

bool demands_introduction(const AgentConfig& config) {
  return config.server.client_introduction.enforcement == "strict";
}

Strings servers_of(const ClientConfig& client) {
  Strings servers = client.server_join.retry_join.value_or(Strings());
  servers.insert(servers.end(), client.servers.begin(), client.servers.end());
  return servers;
}

bool has_only_auto_join(const AgentConfig& config) {
  const Strings servers = servers_of(config.client);
  return !config.server.enabled && !servers.empty() && std::ranges::all_of(servers, is_auto_join);
}

bool has_some_auto_join(const AgentConfig& config) {
  return !has_only_auto_join(config) && std::ranges::any_of(servers_of(config.client), is_auto_join);
}

bool has_no_servers(const AgentConfig& config) {
  return !config.server.enabled && servers_of(config.client).empty() &&
         !default_consul(config).client_auto_join.value_or(true);
}

bool names_other_consuls(const AgentConfig& config) {
  return std::ranges::any_of(config.consul, [](const Consul& block) { return block.name != "default"; });
}

bool names_other_vaults(const AgentConfig& config) {
  return std::ranges::any_of(config.vault, [](const Vault& block) { return block.name != "default"; });
}

bool has_own_and_other_servers(const AgentConfig& config) {
  const auto is_elsewhere = [](const std::string& server) {
    const Result<Endpoint> endpoint = parse_endpoint(server, 0);
    return !endpoint || !is_loopback(*endpoint);
  };
  return config.server.enabled && std::ranges::any_of(servers_of(config.client), is_elsewhere);
}

bool wants_host_uuid(const AgentConfig& config) {
  return !config.client.no_host_uuid.value_or(true);
}

bool never_drains(const AgentConfig& config) {
  return config.client.drain_on_shutdown != DrainOnShutdown() && !config.leave_on_interrupt &&
         !config.leave_on_terminate;
}

bool wants_old_tls(const AgentConfig& config) {
  return config.tls.tls_min_version == "tls10" || config.tls.tls_min_version == "tls11";
}

constexpr Support table[] = {
    {acted_on,
     "name region datacenter data_dir bind_addr addresses advertise ports http_api_response_headers "
     "limits"},
    {acted_on,
     "log_level log_json log_file log_rotate_bytes log_rotate_duration log_rotate_max_files enable_syslog "
     "syslog_facility"},
    {acted_on, "tls ui"},
    {acted_on,
     "telemetry.prometheus_metrics telemetry.publish_node_metrics telemetry.publish_allocation_metrics "
     "telemetry.disable_hostname telemetry.use_node_name telemetry.prefix_filter telemetry.filter_default "
     "telemetry.disable_dispatched_job_summary_metrics"},
    {acted_on,
     "telemetry.collection_interval telemetry.in_memory_collection_interval "
     "telemetry.in_memory_retention_period telemetry.disable_quota_utilization_metrics "
     "telemetry.disable_rpc_rate_metrics_labels telemetry.disable_allocation_hook_metrics"},
    {acted_on,
     "disable_update_check disable_anonymous_signature client.cpu_disable_dmidecode "
     "client.disable_remote_exec client.no_host_uuid"},
    {acted_on,
     "server.enabled server.bootstrap_expect server.data_dir server.heartbeat_grace server.min_heartbeat_ttl "
     "server.failover_heartbeat_ttl server.max_heartbeats_per_second server.volume_failover"},
    {acted_on,
     "server.job_gc_interval server.job_gc_threshold server.eval_gc_threshold server.batch_eval_gc_threshold "
     "server.deployment_gc_threshold server.node_gc_threshold server.csi_plugin_gc_threshold"},
    {acted_on,
     "server.job_default_priority server.job_max_priority server.job_max_count server.job_max_source_size "
     "server.job_tracked_versions server.default_scheduler_config"},
    {acted_on,
     "client.enabled client.servers client.server_join.retry_join client.state_dir client.alloc_dir "
     "client.node_class client.node_pool client.node_max_allocs client.meta client.max_kill_timeout "
     "client.cgroup_parent"},
    {acted_on,
     "client.gc_interval client.gc_max_allocs client.gc_disk_usage_threshold "
     "client.gc_inode_usage_threshold client.gc_parallel_destroys"},
    {acted_on,
     "client.cpu_total_compute client.reservable_cores client.memory_total_mb client.disk_total_mb "
     "client.reserved client.network_interface client.network_speed client.preferred_address_family "
     "client.host_network client.min_dynamic_port client.max_dynamic_port"},
    {acted_on,
     "client.options.driver.raw_exec.enable client.options.driver.allowlist client.options.driver.denylist "
     "client.options.driver.whitelist client.options.driver.blacklist client.options.env.denylist "
     "client.options.env.blacklist client.options.user.denylist client.options.user.blacklist "
     "client.options.user.checked_drivers"},
    {acted_on,
     "client.cni_path client.cni_config_dir client.bridge_network_name client.bridge_network_subnet "
     "client.bridge_network_subnet_ipv6 client.bridge_network_hairpin_mode "
     "client.bind_wildcard_default_host_network"},
    {acted_on,
     "client.host_volume client.host_volumes_dir client.host_volume_plugin_dir client.gc_volumes_on_node_gc"},
    {acted_on,
     "client.options.fingerprint.allowlist client.options.fingerprint.denylist "
     "client.options.fingerprint.whitelist client.options.fingerprint.blacklist "
     "client.options.fingerprint.network.disallow_link_local"},
    {acted_on, "plugin.raw_exec plugin.exec plugin.java plugin.qemu client.chroot_env"},
    {acted_on, "plugin.docker plugin.nomad-driver-podman plugin.podman client.options.docker"},
    {acted_on, "client.artifact"},
    {acted_on, "acl audit server.acl_token_gc_threshold"},
    {acted_on,
     "server.server_join server.retry_join server.start_join server.retry_interval server.encrypt "
     "server.etcd "
     "server.raft_multiplier autopilot.cleanup_dead_servers autopilot.min_quorum"},
    {acted_on, "dns"},
    {acted_on,
     "server.oidc_issuer server.root_key_gc_interval server.root_key_gc_threshold "
     "server.root_key_rotation_threshold vault.default_identity"},
    {acted_on, "server.enable_event_broker server.event_buffer_size"},
    {acted_on, "server.snapshots server.restore_settling_time"},
    {acted_on, "client.local_volumes"},
    {acted_on, "consul"},
    {acted_on, "vault client.template"},
    {acted_on, "leave_on_interrupt leave_on_terminate client.drain_on_shutdown"},

    {refused, "server.client_introduction.enforcement",
     "Berth has no introduction tokens, so strict enforcement would admit any client", demands_introduction},
    {refused, "client.server_join.retry_join",
     "Berth has no cloud auto-join, and no server is named in another way", has_only_auto_join},

    {warns, "client.server_join.retry_join", "Berth has no cloud auto-join, and skips those entries",
     has_some_auto_join},
    {warns, "client.servers",
     "no server is named, and consul.client_auto_join is off, so this client will get no work",
     has_no_servers},
    {warns, "client.servers",
     "a client that shares its agent with a server starts with that one, which tells it of the others",
     has_own_and_other_servers},
    {warns, "client.no_host_uuid", "a node's ID is always random", wants_host_uuid},
    {warns, "client.server_join", "a client tries its servers until one answers"},
    {warns, "acl.replication_token server.client_introduction sentinel",
     "Berth has one region, no introduction tokens and no Sentinel"},
    {warns, "keyring",
     "Berth uses no KMS, and wraps its keys with the file wrapping.key in the server's directory"},
    {warns, "tls.tls_min_version", "Berth speaks nothing older than TLS 1.2", wants_old_tls},
    {warns, "consul.name", "Berth uses only the Consul cluster that is named default", names_other_consuls},
    {warns, "consul.namespace", "services go to the Consul namespace of the token"},
    {warns, "consul.grpc_address consul.grpc_ca_file consul.share_ssl", "Berth has no Consul Connect"},
    {warns,
     "consul.allow_unauthenticated consul.service_auth_method consul.task_auth_method "
     "consul.service_identity consul.task_identity",
     "Berth registers every service with the agent's own token"},
    {warns, "client.nomad_service_discovery", "the built-in catalogue is always on"},
    {warns, "vault.name", "Berth uses only the Vault cluster that is named default", names_other_vaults},
    {warns, "vault.token vault.task_token_ttl vault.allow_unauthenticated",
     "tasks log in to Vault with their workload identities, and their role decides what they get"},
    {warns, "telemetry", "Berth pushes its metrics nowhere, and puts no meta in their labels"},
    {warns, "reporting enable_debug client.stats", "Berth publishes no reports or profiles"},
    {warns, "ui.consul ui.vault", "the web interface has no links to Consul or Vault"},
    {warns, "rpc server.start_timeout", "Berth has limits and timeouts of its own"},
    {warns, "log_include_location eventlog server.log_file client.log_file",
     "Berth has one log, whose lines name no source file"},
    {warns, "client.drain_on_shutdown",
     "no signal drains this node, since neither leave_on_interrupt nor leave_on_terminate is set",
     never_drains},
    {warns, "server.server_join", "Berth has no cloud auto-join, and skips those entries", joins_by_cloud},
    {warns, "server.bootstrap_expect", "an even number of servers survives no more failures than one fewer",
     expects_even_number},
    {warns, "server.retry_max server.server_join.retry_max server.rejoin_after_leave",
     "a server looks for the others for as long as it has no leader"},
    {warns,
     "autopilot server.protocol_version server.raft_protocol server.raft_snapshot_threshold "
     "server.raft_snapshot_interval server.raft_trailing_logs server.raft_boltdb server.non_voting_server "
     "server.redundancy_zone server.upgrade_version",
     "etcd replicates the state, and every server votes once it has caught up"},
    {warns, "server.authoritative_region server.license_path", "Berth has one region, and no licence key"},
    {warns,
     "server.enabled_schedulers server.num_schedulers "
     "server.plan_rejection_tracker server.deploy_query_rate_limit",
     "Berth has one scheduler, whose plans never conflict"},
    {warns, "server.search", "Berth has no fuzzy search"},
    {warns, "server.csi_volume_claim_gc_interval server.csi_volume_claim_gc_threshold",
     "a claim ends as soon as its volume is released, so none is left to collect"},
    {warns, "client.artifact.s3_timeout client.artifact.gcs_timeout client.artifact.hg_timeout",
     "Berth fetches artifacts only over HTTP and git"},
    {warns,
     "client.template.consul_retry.attempts client.template.nomad_retry.attempts "
     "client.template.vault_retry.attempts",
     "a template's lookups are never given up"},
    {warns,
     "plugin plugin_dir client.common_plugin_dir client.options client.users "
     "client.alloc_mounts_dir client.client_min_port client.client_max_port",
     "Berth's drivers are built in, and have no use for it"},
    {warns, "plugin.raw_exec.config.no_cgroups", "tasks get a cgroup wherever cgroups can be written"},
    {warns, "client.disk_free_mb client.fingerprint", "fingerprints do not use it"},
};

bool covers(std::string_view block, std::string_view path) {
  return path.starts_with(block) && (path.size() == block.size() || path[block.size()] == '.');
}

// A role's block counts only if the agent has the role.
bool is_in_use(const AgentConfig& config, std::string_view path) {
  if (covers("server", path)) return config.server.enabled;
  return config.client.enabled || !(covers("client", path) || covers("plugin", path));
}

// "a, b, c and 2 more settings"
std::string name_some(Strings paths) {
  constexpr int64_t most_named = 4;
  if (std::ssize(paths) <= most_named) return join(paths, ", ");
  const int64_t others = std::ssize(paths) - most_named;
  paths.resize(most_named);
  return fmt::format("{} and {}", join(paths, ", "), count_of(others, "more setting"));
}

void report(const Support& row, const Strings& paths, Findings& findings) {
  const bool ignored = row.treatment == warns && row.when == nullptr;
  findings.add(row.treatment == refused ? Gravity::blocks_start : Gravity::warning, paths.front(),
               fmt::format("{}{}: {}", ignored ? "ignoring " : "", name_some(paths), row.reason));
}

}  // namespace

std::span<const Support> support_table() {
  return table;
}

const Support* support_for(std::string_view path) {
  const Support* best = nullptr;
  size_t longest = 0;
  for (const Support& row : table) {
    for (const std::string_view block : split(row.paths, ' ')) {
      if (row.when != nullptr || block.size() <= longest || !covers(block, path)) continue;
      best = &row;
      longest = block.size();
    }
  }
  return best;
}

void report_unsupported(const AgentConfig& config, const AgentConfig& written, const RawExecConfig& raw_exec,
                        Findings& findings) {
  std::map<const Support*, Strings> paths_by_row;
  for (const std::vector<Setting>& settings : {list_settings(written), list_settings(raw_exec)}) {
    for (const Setting& setting : settings) {
      if (!setting.asks || !is_in_use(config, setting.path)) continue;
      const Support* row = support_for(setting.path);
      BERTH_ASSERT(row != nullptr);
      if (row->treatment != acted_on) paths_by_row[row].push_back(setting.path);
    }
  }
  for (const Support& row : table) {
    if (row.when != nullptr && is_in_use(config, row.paths) && row.when(config)) {
      paths_by_row[&row].emplace_back(row.paths);
    }
  }
  for (const auto& [row, paths] : paths_by_row) {
    report(*row, paths, findings);
  }
}

}  // namespace berth::config
