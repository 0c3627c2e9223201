#include "agent/exposure.hpp"

#include <algorithm>

#include "agent/peer_settings.hpp"
#include "base/text.hpp"

namespace berth::agent {

std::vector<std::string> exposure_warnings(const Plan& plan) {
  const config::AgentConfig& config = plan.config();
  const config::Tls& tls = config.tls;
  std::vector<std::string> warnings;
  const auto warn = [&](bool applies, const config::Endpoint& endpoint, std::string_view lack) {
    if (applies) warnings.push_back(fmt::format("listening on {} {}", to_string(endpoint), lack));
  };

  const std::vector<config::Endpoint>& http = plan.addresses.http;
  if (const auto open = std::ranges::find_if_not(http, config::is_loopback); open != http.end()) {
    warn(!tls.http, *open, "without TLS: the API's traffic, tokens included, can be read; set tls.http");
    warn(!config.acl.enabled, *open,
         fmt::format("without ACLs: whoever {} can run commands on the cluster's clients",
                     tls.http && tls.verify_https_client ? "has a certificate" : "can reach it"));
  }
  if (const config::Endpoint& rpc = plan.addresses.rpc; config.server.enabled && !is_loopback(rpc)) {
    warn(!tls.rpc, rpc, "without TLS: whoever can reach it can join as a node; set tls.rpc");
    warn(tls.rpc && tls.rpc_upgrade_mode, rpc,
         "in tls.rpc_upgrade_mode: whoever can reach it can join as a node without TLS");
  }
  if (const config::Endpoint& serf = plan.addresses.serf;
      config.server.enabled && welcomes_peers(plan) && !is_loopback(serf)) {
    warn((!tls.rpc || tls.rpc_upgrade_mode) && config.server.encrypt.value.empty(), serf,
         tls.rpc
             ? "in tls.rpc_upgrade_mode: whoever can reach it can join as a server without TLS"
             : "without TLS: whoever can reach it can join as a server, and read every secret; set tls.rpc");
  }
  if (tls.rpc && !tls.verify_server_hostname) {
    warnings.emplace_back("tls.verify_server_hostname is off: any certificate of the CA can act in any role");
  }
  return warnings;
}

api::BrowserRules browser_rules(const Plan& plan, const std::string& host_name) {
  const config::AgentConfig& config = plan.config();
  api::BrowserRules rules{.checks_host = !config.tls.http,
                          .own_names = {host_name, config.name, plan.addresses.advertised_http.host}};
  for (const auto& [name, value] : config.http_api_response_headers) {
    if (equal_ignoring_case(name, "Access-Control-Allow-Origin")) rules.allowed_origin = trim(value);
  }
  return rules;
}

}  // namespace berth::agent
