#include "agent/peer_settings.hpp"

#include "base/version.hpp"
#include "crypto/digest.hpp"

namespace berth::agent {

peers::Settings peer_settings(const Plan& plan) {
  const config::AgentConfig& config = plan.config();
  const config::ServerConfig& server = config.server;
  peers::Settings settings{.card = {.name = config.name,
                                    .region = config.region,
                                    .datacenter = config.datacenter,
                                    .version = std::string(berth_version()),
                                    .address = to_string(plan.addresses.advertised_serf),
                                    .rpc_address = to_string(plan.addresses.advertised_rpc),
                                    .expect = static_cast<int>(server.bootstrap_expect),
                                    .has_external_etcd = !server.etcd.endpoints.empty(),
                                    .has_acls = config.acl.enabled},
                           .sign = peer_signer(server),
                           .seeds = plan.addresses.peers,
                           .removes_dead_servers = config.autopilot.cleanup_dead_servers.value_or(true),
                           .least_servers = static_cast<int>(config.autopilot.min_quorum)};
  for (const Duration interval : {server.retry_interval, server.server_join.retry_interval}) {
    if (interval > 0s) settings.seed_interval = interval;
  }
  if (const std::string& prefix = server.etcd.prefix; !prefix.empty() && settings.card.has_external_etcd)
    settings.prefix = prefix.ends_with('/') ? prefix : prefix + "/";
  return settings;
}

bool expects_peers(const Plan& plan) {
  const config::ServerConfig& server = plan.config().server;
  return server.bootstrap_expect > 1 || !server.etcd.endpoints.empty() ||
         (server.bootstrap_expect == 0 && !config::join_addresses(server).empty());
}

bool welcomes_peers(const Plan& plan) {
  const config::AgentConfig& config = plan.config();
  const bool checks_roles =
      config.tls.rpc && config.tls.verify_server_hostname && !config.tls.rpc_upgrade_mode;
  const bool admits_strangers = !checks_roles && config.server.encrypt.value.empty();
  return expects_peers(plan) || (!plan.loaded.dev && !(config.acl.enabled && admits_strangers));
}

peers::Signer peer_signer(const config::ServerConfig& server) {
  return [key = server.encrypt.value](const std::string& text) {
    return key.empty() ? "" : crypto::hex_digest(key + crypto::hex_digest(text));
  };
}

Result<std::vector<etcd::Endpoint>> external_endpoints(const config::Etcd& block) {
  constexpr uint16_t default_port = 2379;
  const net::TlsOptions files{.ca_file = block.ca_file,
                              .cert_file = block.cert_file,
                              .key_file = block.key_file,
                              .server_name = block.tls_server_name,
                              .offers_http2 = true};
  const bool names_files = !block.ca_file.empty() || !block.cert_file.empty();
  std::vector<etcd::Endpoint> endpoints;
  for (std::string_view url : block.endpoints) {
    const size_t scheme_end = url.find("://");
    const std::string_view scheme = scheme_end == std::string_view::npos ? "" : url.substr(0, scheme_end);
    if (!scheme.empty()) url.remove_prefix(scheme_end + 3);
    if (url.ends_with('/')) url.remove_suffix(1);
    if (url.find_first_of("@/") != std::string_view::npos ||
        (!scheme.empty() && scheme != "http" && scheme != "https"))
      return invalid("server.etcd.endpoints: each must be http://HOST:PORT or https://HOST:PORT");
    if (scheme == "http" && names_files)
      return invalid("server.etcd names certificates, so its endpoints must begin with https://");
    const Result<net::HostPort> server = net::parse_host_port(url, default_port);
    if (!server) return server.error().within("server.etcd.endpoints");
    endpoints.push_back({.server = *server});
    // The files are read for each connection, so renewed ones need no reload.
    if (scheme == "https" || names_files)
      endpoints.back().tls = [files] { return net::TlsClient::create(files); };
  }
  return endpoints;
}

}  // namespace berth::agent
