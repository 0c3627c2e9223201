#include "config/validate.hpp"

#include <algorithm>
#include <cctype>

#include "base/base64.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "config/addresses.hpp"
#include "dns/zone.hpp"
#include "model/number_ranges.hpp"
#include "netaddr/template.hpp"

namespace berth::config {
namespace {

constexpr int64_t max_port = 65535;
constexpr int64_t highest_priority = 32766;
constexpr int64_t highest_amount = INT32_MAX;
constexpr int64_t most_servers = 15;
constexpr int64_t highest_raft_multiplier = 10;
constexpr size_t longest_pool_name = 128;

class Checker {
 public:
  Checker(Findings& findings, Gravity gravity) : findings_(findings), gravity_(gravity) {}

  void require(bool holds, std::string_view path, std::string_view rule, std::string hint = "") const {
    if (!holds) findings_.add(gravity_, path, fmt::format("{} {}", path, rule), std::move(hint));
  }

  void absolute(std::string_view path, std::string_view directory) const {
    require(directory.empty() || directory.starts_with('/'), path,
            fmt::format("must be an absolute path, not {}", quote(directory)));
  }

  void between(std::string_view path, std::optional<int64_t> value, int64_t lowest, int64_t highest) const {
    if (!value) return;
    require(lowest <= *value && *value <= highest, path,
            fmt::format("must be from {} to {}, not {}", lowest, highest, *value));
  }

  void not_negative(std::string_view path, Duration value) const {
    require(value >= 0s, path, "must not be negative");
  }

  void one_of(std::string_view path, std::string_view value,
              const std::vector<std::string_view>& choices) const {
    require(value.empty() || std::ranges::find(choices, value) != choices.end(), path,
            fmt::format("must be one of {}, not {}", join(choices, ", "), quote(value)),
            did_you_mean(value, choices));
  }

  void ports(std::string_view path, std::string_view text) const {
    const Result<std::vector<NumberRange>> ranges = parse_number_ranges(text);
    succeeds(path, ranges);
    require(!ranges || std::ranges::count(*ranges, 0, &NumberRange::first) == 0, path,
            "must not include port 0");
  }

  template <class T>
  void succeeds(std::string_view path, const Result<T>& result) const {
    if (!result) findings_.add(gravity_, path, result.error().within(path).message);
  }

  void address_template(std::string_view path, std::string_view text) const {
    succeeds(path, netaddr::expand(text, {}));
  }

 private:
  Findings& findings_;
  Gravity gravity_;
};

bool is_pool_name(std::string_view name) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  return name.size() <= longest_pool_name && std::ranges::all_of(name, allowed);
}

void check_directories(const AgentConfig& config, const Checker& must, const Checker& to_start) {
  must.absolute("data_dir", config.data_dir);
  must.absolute("plugin_dir", config.plugin_dir);
  must.absolute("client.alloc_dir", config.client.alloc_dir);
  must.absolute("client.alloc_mounts_dir", config.client.alloc_mounts_dir);
  must.absolute("client.state_dir", config.client.state_dir);
  must.absolute("client.host_volumes_dir", config.client.host_volumes_dir);
  must.absolute("client.host_volume_plugin_dir", config.client.host_volume_plugin_dir);
  must.absolute("client.local_volumes.directory", config.client.local_volumes.directory);
  to_start.absolute("server.data_dir", config.server.data_dir);
}

void check_addresses(const AgentConfig& config, const Checker& to_start) {
  to_start.address_template("bind_addr", config.bind_addr);
  for_each_field<Addresses>([&](auto field) {
    to_start.address_template(path_to("addresses", field.name), config.addresses.*field.pointer);
    to_start.address_template(path_to("advertise", field.name), config.advertise.*field.pointer);
  });
  for_each_field<Ports>([&](auto field) {
    to_start.between(path_to("ports", field.name), config.ports.*field.pointer, 1, max_port);
  });
  to_start.between("limits.http_max_conns_per_client", config.limits.http_max_conns_per_client, 0,
                   highest_amount);
  for (const auto& [name, value] : config.http_api_response_headers) {
    const bool well_formed = !name.empty() && name.find_first_of(" \t:\r\n") == std::string::npos &&
                             value.find_first_of("\r\n") == std::string::npos;
    to_start.require(well_formed, "http_api_response_headers",
                     fmt::format("has a bad header {}", quote(name)));
  }
}

void check_dns(const Dns& written, const Checker& must) {
  must.address_template("dns.address", written.address);
  must.between("dns.port", written.port, 1, max_port);
  must.succeeds("dns.domain", dns::parse_domain(written.domain));
  const Duration ttl = written.ttl.value_or(0s);
  must.require(0s <= ttl && ttl <= 24h && ttl % 1s == 0s, "dns.ttl", "must be whole seconds, from 0s to 24h");
}

void check_consul(const Consul& consul, const Checker& to_start) {
  to_start.address_template("consul.address", consul.address);
  to_start.not_negative("consul.timeout", consul.timeout);
  to_start.between("consul.client_failures_before_critical", consul.client_failures_before_critical, 0,
                   highest_amount);
  to_start.between("consul.client_failures_before_warning", consul.client_failures_before_warning, 0,
                   highest_amount);
  to_start.between("consul.server_failures_before_critical", consul.server_failures_before_critical, 0,
                   highest_amount);
  to_start.between("consul.server_failures_before_warning", consul.server_failures_before_warning, 0,
                   highest_amount);
}

void check_logging(const AgentConfig& config, const Checker& to_start) {
  if (!parse_log_level(config.log_level)) {
    to_start.one_of("log_level", config.log_level, {"trace", "debug", "info", "warn", "error", "off"});
  }
  to_start.require(
      parse_syslog_facility(config.syslog_facility).has_value(), "syslog_facility",
      fmt::format("must be a facility such as DAEMON or LOCAL0, not {}", quote(config.syslog_facility)));
  to_start.between("log_rotate_bytes", config.log_rotate_bytes, 0, INT64_MAX);
  to_start.not_negative("log_rotate_duration", config.log_rotate_duration.value);
  to_start.between("log_rotate_max_files", config.log_rotate_max_files, -1, INT64_MAX);
}

void check_tls(const Tls& tls, const Checker& to_start) {
  to_start.one_of("tls.tls_min_version", tls.tls_min_version, {"tls10", "tls11", "tls12", "tls13"});
  if (!tls.http && !tls.rpc) return;
  const std::string_view user = tls.rpc ? "tls.rpc" : "tls.http";
  to_start.require(!tls.cert_file.empty() && !tls.key_file.empty(), user, "needs cert_file and key_file",
                   R"("berth tls cert create" makes them)");
  to_start.require(!tls.ca_file.empty() || !(tls.rpc || tls.verify_https_client),
                   tls.rpc ? user : "tls.verify_https_client", "needs ca_file");
}

void check_limits(const Limits& limits, const Checker& to_start) {
  const auto check_timeout = [&](std::string_view path, const std::string& text) {
    if (text.empty()) return;
    const Result<Duration> time = parse_duration(text);
    to_start.succeeds(path, time);
    if (time) to_start.not_negative(path, *time);
  };
  check_timeout("limits.https_handshake_timeout", limits.https_handshake_timeout);
  check_timeout("limits.rpc_handshake_timeout", limits.rpc_handshake_timeout);
  to_start.between("limits.rpc_max_conns_per_client", limits.rpc_max_conns_per_client, 0, highest_amount);
}

void check_telemetry(const Telemetry& telemetry, const Checker& to_start) {
  for (const std::string& rule : telemetry.prefix_filter.value_or(Strings())) {
    to_start.require(rule.empty() || rule.starts_with('+') || rule.starts_with('-'),
                     "telemetry.prefix_filter",
                     fmt::format("has {}, which must start with + or -", quote(rule)));
  }
}

void check_audit(const Audit& audit, const Checker& to_start) {
  to_start.require(audit.sink.size() <= 1, "audit.sink", "may be given only once");
  for (const auto& [name, sink] : audit.sink) {
    const std::string path = path_to("audit.sink", name);
    to_start.one_of(path + ".type", sink.type, {"file"});
    to_start.one_of(path + ".format", sink.format, {"json"});
    to_start.one_of(path + ".delivery_guarantee", sink.delivery_guarantee, {"enforced", "best-effort"});
    to_start.absolute(path + ".path", sink.path);
    to_start.require(sink.mode.size() <= 4 && sink.mode.find_first_not_of("01234567") == std::string::npos,
                     path + ".mode", "must be octal, as in \"0600\"");
    to_start.between(path + ".rotate_bytes", sink.rotate_bytes, 0, INT64_MAX);
    to_start.between(path + ".rotate_max_files", sink.rotate_max_files, 0, INT64_MAX);
    to_start.not_negative(path + ".rotate_duration", sink.rotate_duration);
  }
  for (const auto& [name, filter] : audit.filter) {
    to_start.one_of(path_to("audit.filter", name) + ".type", filter.type, {"HTTPEvent"});
  }
}

void check_snapshots(const SnapshotSchedule& schedule, const Checker& must) {
  const bool is_off = schedule.interval == 0s && !schedule.retain && schedule.directory.empty();
  must.require(is_off || schedule.interval >= 1s, "server.snapshots.interval", "must be 1s or more");
  must.between("server.snapshots.retain", schedule.retain, 1, highest_amount);
  must.absolute("server.snapshots.directory", schedule.directory);
}

void check_server(const ServerConfig& server, const Checker& must, const Checker& to_start) {
  must.one_of("server.default_scheduler_config.scheduler_algorithm",
              server.default_scheduler_config.scheduler_algorithm, {"binpack", "spread"});
  must.require(base64_decode(server.encrypt.value).has_value(), "server.encrypt", "must be base64");
  check_snapshots(server.snapshots, must);
  if (!server.enabled) return;
  to_start.between("server.bootstrap_expect", server.bootstrap_expect, 0, most_servers);
  to_start.between("server.raft_multiplier", server.consensus.raft_multiplier, 0, highest_raft_multiplier);
  to_start.require(server.etcd.cert_file.empty() == server.etcd.key_file.empty(), "server.etcd.cert_file",
                   "and key_file must be set together");
  to_start.between("server.job_max_priority", server.job_max_priority, 100, highest_priority);
  to_start.between("server.job_default_priority", server.job_default_priority, 50,
                   server.job_max_priority.value_or(100));
  to_start.between("server.job_max_count", server.job_max_count, 0, highest_amount);
  to_start.between("server.event_buffer_size", server.event_buffer_size, 0, highest_amount);
  to_start.between("server.job_tracked_versions", server.job_tracked_versions, 1, highest_amount);
  to_start.require(server.max_heartbeats_per_second >= 0, "server.max_heartbeats_per_second",
                   "must not be negative");
  const VolumeFailover& failover = server.volume_failover;
  to_start.require(failover.fence_command.empty() || failover.fence_command.front().starts_with('/'),
                   "server.volume_failover.fence_command", "must begin with the absolute path of a program");
  to_start.require(failover.fence_timeout >= Duration(), "server.volume_failover.fence_timeout",
                   "must not be negative");
  to_start.one_of("server.client_introduction.enforcement", server.client_introduction.enforcement,
                  {"none", "warn", "strict"});
  for_each_field<ServerConfig>([&](auto field) {
    const auto& value = server.*field.pointer;
    using Value = std::remove_cvref_t<decltype(value)>;
    if constexpr (std::is_same_v<Value, Duration>) {
      to_start.not_negative(path_to("server", field.name), value);
    } else if constexpr (std::is_same_v<Value, CheckedAtStart<Duration>>) {
      to_start.not_negative(path_to("server", field.name), value.value);
    }
  });
}

void check_client_network(const ClientConfig& client, const Checker& must, const Checker& to_start) {
  must.between("client.min_dynamic_port", client.min_dynamic_port, 0, client.max_dynamic_port);
  must.between("client.max_dynamic_port", client.max_dynamic_port, 0, max_port);
  must.ports("client.reserved.reserved_ports", client.reserved.reserved_ports);
  must.one_of("client.preferred_address_family", client.preferred_address_family, {"ipv4", "ipv6"});
  to_start.address_template("client.network_interface", client.network_interface);
  for (const std::string& server : client.servers) {
    to_start.address_template("client.servers", server);
  }
  for (const auto& [name, network] : client.host_network) {
    const std::string path = path_to("client.host_network", name);
    must.ports(path + ".reserved_ports", network.reserved_ports);
    to_start.address_template(path + ".interface", network.interface);
    if (!network.cidr.empty()) to_start.succeeds(path + ".cidr", netaddr::parse_network(network.cidr));
  }
}

// As in "d:rx:/opt/bin".
bool is_sandbox_path(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ':');
  return parts.size() >= 3 && (parts[0] == "f" || parts[0] == "d") &&
         parts[1].find_first_not_of("rwcx") == std::string_view::npos && !parts[2].empty();
}

void check_artifact(const Artifact& artifact, const Checker& must) {
  for_each_field<Artifact>([&](auto field) {
    if constexpr (std::is_same_v<decltype(artifact.*field.pointer), const std::optional<Duration>&>) {
      must.not_negative(path_to("client.artifact", field.name), (artifact.*field.pointer).value_or(0s));
    }
  });
  must.between("client.artifact.decompression_file_count_limit", artifact.decompression_file_count_limit, 0,
               INT64_MAX);
  must.require(
      std::ranges::all_of(artifact.filesystem_isolation_extra_paths.value_or(Strings()), is_sandbox_path),
      "client.artifact.filesystem_isolation_extra_paths", R"(must hold entries such as "d:rx:/opt/bin")");
}

void check_drain(const DrainOnShutdown& drain, const Checker& to_start) {
  if (drain.deadline.empty()) return;
  const Result<Duration> deadline = parse_duration(drain.deadline);
  to_start.succeeds("client.drain_on_shutdown.deadline", deadline);
  if (deadline) to_start.not_negative("client.drain_on_shutdown.deadline", *deadline);
}

void check_client(const ClientConfig& client, const Checker& must, const Checker& to_start) {
  if (client.enabled) check_drain(client.drain_on_shutdown, to_start);
  must.require(is_pool_name(client.node_pool), "client.node_pool",
               fmt::format("must be at most {} letters, digits, dashes and underscores", longest_pool_name));
  must.require(client.node_pool != "all", "client.node_pool",
               R"(cannot be "all", which stands for every pool)");
  for (const auto& [key, value] : client.meta) {
    must.require(!client.enabled || std::ranges::none_of(split(key, '.'), &std::string_view::empty),
                 path_to("client.meta", key), "has an empty part in its name");
  }
  for (const auto& [name, volume] : client.host_volume) {
    must.require(!volume.path.empty(), path_to("client.host_volume", name), "needs a path");
  }
  to_start.succeeds("client.reserved.cores", parse_number_ranges(client.reserved.cores));
  to_start.succeeds("client.reservable_cores", parse_number_ranges(client.reservable_cores));
  to_start.between("client.reserved.cpu", client.reserved.cpu, 0, highest_amount);
  to_start.between("client.reserved.memory", client.reserved.memory, 0, highest_amount);
  to_start.between("client.reserved.disk", client.reserved.disk, 0, highest_amount);
  to_start.not_negative("client.gc_interval", client.gc_interval);
  to_start.not_negative("client.max_kill_timeout", client.max_kill_timeout.value);
  for_each_field<ClientConfig>([&](auto field) {
    if constexpr (std::is_same_v<decltype(client.*field.pointer), const int64_t&>) {
      to_start.between(path_to("client", field.name), client.*field.pointer, 0, highest_amount);
    }
  });
}

}  // namespace

void check_completeness(const AgentConfig& config, bool dev, Findings& findings) {
  if (!config.server.enabled && !config.client.enabled) {
    return findings.add(Gravity::error, "", "the agent is neither a server nor a client",
                        "set enabled = true in the server or client block, or use -server, -client or -dev");
  }
  const Checker must(findings, Gravity::error);
  const bool client_has_own = !config.client.alloc_dir.empty() && !config.client.state_dir.empty() &&
                              !config.client.alloc_mounts_dir.empty() && !config.plugin_dir.empty();
  must.require(dev || !config.data_dir.empty() || (!config.server.enabled && client_has_own), "data_dir",
               "is not set", R"(name a directory for the agent's state, as in data_dir = "/var/lib/berth")");
}

void check_values(const AgentConfig& config, Findings& findings) {
  const Checker must(findings, Gravity::error);
  const Checker to_start(findings, Gravity::blocks_start);
  must.require(config.datacenter.find_first_of(std::string_view("*\0", 2)) == std::string::npos, "datacenter",
               "must not contain * or a null character");
  must.require(config.region.find('\0') == std::string::npos, "region", "must not contain a null character");
  must.require(config.telemetry.in_memory_collection_interval <= config.telemetry.in_memory_retention_period,
               "telemetry.in_memory_collection_interval", "must not exceed in_memory_retention_period");
  for (const auto& [provider, block] : config.keyring) {
    must.one_of("keyring", provider, {"aead", "awskms", "azurekeyvault", "gcpckms", "transit"});
  }
  must.one_of("eventlog.level", to_lower(config.eventlog.level), {"info", "warn", "error"});
  check_directories(config, must, to_start);
  check_addresses(config, to_start);
  check_dns(config.dns, must);
  check_consul(default_consul(config), to_start);
  check_logging(config, to_start);
  check_tls(config.tls, to_start);
  check_limits(config.limits, to_start);
  check_telemetry(config.telemetry, to_start);
  check_audit(config.audit, to_start);
  check_server(config.server, must, to_start);
  check_client(config.client, must, to_start);
  check_client_network(config.client, must, to_start);
  check_artifact(config.client.artifact, must);
}

std::optional<int> parse_syslog_facility(std::string_view text) {
  // In the order of their numbers, of which four have no name.
  const std::vector<std::string_view> names = split(
      "kern user mail daemon auth syslog lpr news uucp cron authpriv ftp     "
      "local0 local1 local2 local3 local4 local5 local6 local7",
      ' ');
  const auto found = std::ranges::find(names, text.empty() ? "local0" : to_lower(text));
  if (found == names.end()) return std::nullopt;
  constexpr int priorities = 8;
  return static_cast<int>(found - names.begin()) * priorities;
}

std::optional<log::Level> parse_log_level(std::string_view text) {
  using enum log::Level;
  static const std::map<std::string, log::Level> levels = {{"trace", trace}, {"debug", debug}, {"info", info},
                                                           {"warn", warn},   {"error", error}, {"err", error},
                                                           {"off", off}};
  const auto found = levels.find(to_lower(trim(text)));
  return found != levels.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace berth::config
