#include "agent/consul_options.hpp"

#include <utility>

#include "agent/peer_settings.hpp"
#include "base/text.hpp"

namespace berth::agent {
namespace {

// Long enough for a server that the configuration names to answer.
constexpr Duration pause_for_named_servers = 2s;

std::string either(const std::string& written, const std::string& otherwise) {
  return written.empty() ? otherwise : written;
}

std::string variable(const StringMap& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found != environment.end() ? std::string(trim(found->second)) : "";
}

Result<bool> switch_of(std::optional<bool> written, const StringMap& environment, std::string_view name,
                       bool otherwise) {
  const std::string text = variable(environment, name);
  if (written || text.empty()) return written.value_or(otherwise);
  if (const std::optional<bool> value = parse_bool(text)) return *value;
  return invalid("{} must be true or false, not {}", name, quote(text));
}

Status choose_connection(const Plan& plan, const config::Consul& block, const StringMap& environment,
                         ConsulOptions& options) {
  const Result<bool> ssl = switch_of(block.ssl, environment, "CONSUL_HTTP_SSL", false);
  if (!ssl) return ssl.error();
  const Result<bool> verify = switch_of(block.verify_ssl, environment, "CONSUL_HTTP_SSL_VERIFY", true);
  if (!verify) return verify.error();
  const auto setting = [&](const std::string& written, std::string_view name) {
    return either(written, variable(environment, name));
  };

  consul::Connection& connection = options.connection;
  connection.address = either(setting(plan.addresses.consul, "CONSUL_HTTP_ADDR"), connection.address);
  connection.ssl = *ssl;
  connection.tls = {.ca_file = setting(block.ca_file, "CONSUL_CACERT"),
                    .cert_file = setting(block.cert_file, "CONSUL_CLIENT_CERT"),
                    .key_file = setting(block.key_file, "CONSUL_CLIENT_KEY"),
                    .server_name = variable(environment, "CONSUL_TLS_SERVER_NAME"),
                    .verify = *verify};
  connection.credentials = {.token = setting(block.token.value, "CONSUL_HTTP_TOKEN"),
                            .basic_auth = setting(block.auth.value, "CONSUL_HTTP_AUTH")};
  if (connection.credentials.token.empty())
    options.token_file = variable(environment, "CONSUL_HTTP_TOKEN_FILE");
  if (block.timeout > 0s) connection.timeout = block.timeout;
  return {};
}

std::string server_service_name(const config::Consul& block) {
  return either(block.server_service_name, "nomad");
}

consul::Advertisement advertisement_of(const Plan& plan, const config::Consul& block) {
  const auto port = [&](const config::Endpoint& advertised, const config::Endpoint& bound,
                        std::string check_name) {
    const config::Endpoint& checked = block.checks_use_advertise.value_or(false) ? advertised : bound;
    return consul::Advertisement::Port{{advertised.host, static_cast<uint16_t>(advertised.port)},
                                       {checked.host, static_cast<uint16_t>(checked.port)},
                                       std::move(check_name)};
  };
  const config::ResolvedAddresses& at = plan.addresses;
  consul::Advertisement advertisement{.region = plan.config().region, .tags = block.tags};
  advertisement.uses_https = plan.config().tls.http;
  advertisement.needs_client_certificate = plan.config().tls.http && plan.config().tls.verify_https_client;
  if (plan.config().server.enabled) {
    advertisement.server = {
        server_service_name(block),
        port(at.advertised_http, at.http.front(),
             either(block.server_http_check_name, "Nomad Server HTTP Check")),
        port(at.advertised_rpc, at.rpc, either(block.server_rpc_check_name, "Nomad Server RPC Check")),
        static_cast<int>(block.server_failures_before_warning),
        static_cast<int>(block.server_failures_before_critical)};
    if (welcomes_peers(plan)) {
      advertisement.server->serf =
          port(at.advertised_serf, at.serf, either(block.server_serf_check_name, "Nomad Server Serf Check"));
    }
  }
  if (plan.config().client.enabled) {
    advertisement.client = {either(block.client_service_name, "nomad-client"),
                            port(at.advertised_http, at.http.front(),
                                 either(block.client_http_check_name, "Nomad Client HTTP Check")),
                            std::nullopt, static_cast<int>(block.client_failures_before_warning),
                            static_cast<int>(block.client_failures_before_critical)};
  }
  return advertisement;
}

}  // namespace

Result<ConsulOptions> consul_options(const Plan& plan, const StringMap& environment) {
  const config::AgentConfig& config = plan.config();
  const config::Consul block = config::default_consul(config);
  ConsulOptions options{.serves_tasks =
                            config.client.enabled && fingerprint_options(plan).filter.permits("consul")};
  if (block.auto_advertise.value_or(true)) options.advertisement = advertisement_of(plan, block);
  if (config.client.enabled && !config.server.enabled && block.client_auto_join.value_or(true)) {
    options.search = {server_service_name(block), config.region,
                      plan.addresses.servers.empty() ? 0s : pause_for_named_servers};
  }
  if (config.server.enabled && expects_peers(plan) &&
      block.server_auto_join.value_or(plan.addresses.peers.empty() && config.server.etcd.endpoints.empty())) {
    options.peer_search = {server_service_name(block), config.region, 0s, "serf"};
  }
  if (!options.is_used()) return options;
  if (const Status chosen = choose_connection(plan, block, environment, options); !chosen)
    return chosen.error();
  return options;
}

}  // namespace berth::agent
