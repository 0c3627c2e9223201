#include "agent/flags.hpp"

#include "base/text.hpp"

namespace berth::agent {
namespace {

using config::Strings;

// A flag that says the same as one setting of a file.
struct SettingFlag {
  std::string_view name;
  std::string_view value;  // Empty for a switch.
  std::string_view path;
  std::string_view help;
};

constexpr SettingFlag setting_flags[] = {
    {"server", "", "server.enabled", "Be a server."},
    {"client", "", "client.enabled", "Be a client."},
    {"data-dir", "path", "data_dir", "Where the agent keeps its state."},
    {"bind", "address", "bind_addr", "The address to listen on, or a template that gives it."},
    {"node", "name", "name", "The agent's name. The default is the host's."},
    {"dc", "name", "datacenter", "The agent's datacenter. The default is dc1."},
    {"region", "name", "region", "The agent's region. The default is global."},
    {"bootstrap-expect", "count", "server.bootstrap_expect",
     "How many servers must meet before they found a cluster."},
    {"node-class", "name", "client.node_class", "The client's class, for constraints."},
    {"node-pool", "name", "client.node_pool", "The client's pool."},
    {"network-interface", "name", "client.network_interface",
     "The interface on which tasks get their ports."},
    {"alloc-dir", "path", "client.alloc_dir",
     "Where allocations' files go. The default is alloc in the data directory."},
    {"state-dir", "path", "client.state_dir",
     "Where the client keeps its state. The default is client in the data directory."},
    {"log-level", "level", "log_level", "One of trace, debug, info, warn, error and off."},
    {"log-json", "", "log_json", "Write each log line as a JSON object."},

    // Accepted for the sake of existing scripts, and left out of the help.
    {"alloc-mounts-dir", "value", "client.alloc_mounts_dir"},
    {"host-volumes-dir", "value", "client.host_volumes_dir"},
    {"host-volume-plugin-dir", "value", "client.host_volume_plugin_dir"},
    {"network-speed", "value", "client.network_speed"},
    {"preferred-address-family", "value", "client.preferred_address_family"},
    {"plugin-dir", "value", "plugin_dir"},
    {"log-include-location", "", "log_include_location"},
    {"eventlog", "", "eventlog.enabled"},
    {"eventlog-level", "value", "eventlog.level"},
    {"encrypt", "value", "server.encrypt"},
    {"raft-protocol", "value", "server.raft_protocol"},
    {"rejoin", "", "server.rejoin_after_leave"},
    {"retry-interval", "value", "server.retry_interval"},
    {"retry-max", "value", "server.retry_max"},
    {"acl-enabled", "", "acl.enabled"},
    {"acl-replication-token", "value", "acl.replication_token"},
    {"consul-address", "value", "consul.address"},
    {"consul-auth", "value", "consul.auth"},
    {"consul-ca-file", "value", "consul.ca_file"},
    {"consul-cert-file", "value", "consul.cert_file"},
    {"consul-key-file", "value", "consul.key_file"},
    {"consul-token", "value", "consul.token"},
    {"consul-client-service-name", "value", "consul.client_service_name"},
    {"consul-client-http-check-name", "value", "consul.client_http_check_name"},
    {"consul-client-failures-before-critical", "value", "consul.client_failures_before_critical"},
    {"consul-client-failures-before-warning", "value", "consul.client_failures_before_warning"},
    {"consul-server-service-name", "value", "consul.server_service_name"},
    {"consul-server-http-check-name", "value", "consul.server_http_check_name"},
    {"consul-server-serf-check-name", "value", "consul.server_serf_check_name"},
    {"consul-server-rpc-check-name", "value", "consul.server_rpc_check_name"},
    {"consul-server-failures-before-critical", "value", "consul.server_failures_before_critical"},
    {"consul-server-failures-before-warning", "value", "consul.server_failures_before_warning"},
    {"consul-auto-advertise", "", "consul.auto_advertise"},
    {"consul-checks-use-advertise", "", "consul.checks_use_advertise"},
    {"consul-client-auto-join", "", "consul.client_auto_join"},
    {"consul-server-auto-join", "", "consul.server_auto_join"},
    {"consul-ssl", "", "consul.ssl"},
    {"consul-verify-ssl", "", "consul.verify_ssl"},
    {"vault-address", "value", "vault.address"},
    {"vault-token", "value", "vault.token"},
    {"vault-create-from-role", "value", "vault.create_from_role"},
    {"vault-ca-file", "value", "vault.ca_file"},
    {"vault-ca-path", "value", "vault.ca_path"},
    {"vault-cert-file", "value", "vault.cert_file"},
    {"vault-key-file", "value", "vault.key_file"},
    {"vault-namespace", "value", "vault.namespace"},
    {"vault-tls-server-name", "value", "vault.tls_server_name"},
    {"vault-enabled", "", "vault.enabled"},
    {"vault-tls-skip-verify", "", "vault.tls_skip_verify"},
};

Strings path_of(std::string_view dotted) {
  const std::vector<std::string_view> parts = split(dotted, '.');
  return {parts.begin(), parts.end()};
}

void add_list(config::Sources& sources, std::string flag, std::string_view path, Strings items) {
  if (!items.empty()) sources.overrides.push_back({std::move(flag), path_of(path), std::move(items)});
}

Strings split_at_commas(const Strings& values) {
  Strings items;
  for (const std::string& value : values) {
    for (const std::string_view item : split(value, ',')) {
      items.emplace_back(trim(item));
    }
  }
  return items;
}

}  // namespace

std::vector<cli::Flag> agent_flags() {
  std::vector<cli::Flag> flags = {
      {"dev", "", "Be a server and a client on loopback, with raw_exec on and nothing kept afterwards."},
      {"config", "path", "A configuration file, or a directory of them. May be repeated; later ones win."},
      {"servers", "list", "The servers that a client dials, as host or host:port, separated by commas."},
      {"meta", "key=value", "Adds to the client's metadata. May be repeated."},
      {"retry-join", "address"},
      {"join", "address"},
      {"dev-connect", "", "", "Berth has no Consul Connect"},
      {"dev-consul", "", "", "Berth does not log in to Consul with workload identities"},
      {"dev-vault", "", "",
       "write a vault block with enabled = true and the address of the development server"},
      {"client-intro-token", "token", "", "Berth has no introduction tokens"},
  };
  for (const SettingFlag& flag : setting_flags) {
    flags.push_back({flag.name, flag.value, flag.help});
  }
  return flags;
}

Result<config::Sources> sources_from(const cli::Arguments& arguments) {
  config::Sources sources{.paths = arguments.all("config"), .dev = arguments.on("dev")};
  for (const SettingFlag& flag : setting_flags) {
    if (!arguments.given(flag.name)) continue;
    std::string value =
        flag.value.empty() ? fmt::format("{}", arguments.on(flag.name)) : arguments.text(flag.name);
    sources.overrides.push_back({fmt::format("-{}", flag.name), path_of(flag.path), std::move(value)});
  }
  add_list(sources, "-servers", "client.servers", split_at_commas(arguments.all("servers")));
  add_list(sources, "-join", "server.start_join", arguments.all("join"));
  add_list(sources, "-retry-join", "server.retry_join", arguments.all("retry-join"));
  add_list(sources, "-retry-join", "client.server_join.retry_join", arguments.all("retry-join"));
  for (const std::string& pair : arguments.all("meta")) {
    const size_t equals = pair.find('=');
    if (equals == std::string::npos) return invalid("-meta takes key=value, not {}", quote(pair));
    sources.overrides.push_back(
        {"-meta", {"client", "meta", pair.substr(0, equals)}, pair.substr(equals + 1)});
  }
  return sources;
}

}  // namespace berth::agent
