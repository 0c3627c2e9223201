#include "agent/agent_tls.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "net/doors.hpp"

namespace berth::agent {
namespace {

std::string role_name(std::string_view role, std::string_view region) {
  return fmt::format("{}.{}.nomad", role, region);
}

net::TlsPolicy policy_of(const config::Tls& block) {
  net::TlsPolicy policy{.requires_1_3 = block.tls_min_version == "tls13",
                        .checks_server_name = block.verify_server_hostname,
                        .allows_wildcards = false};
  for (const std::string_view suite : split(block.tls_cipher_suites, ',')) {
    if (!trim(suite).empty()) policy.cipher_suites.emplace_back(trim(suite));
  }
  if (!policy.cipher_suites.empty()) return policy;
  for (const std::string_view cipher : {"AES_256_GCM_SHA384", "CHACHA20_POLY1305", "AES_128_GCM_SHA256"}) {
    for (const std::string_view key : {"ECDSA", "RSA"}) {
      policy.cipher_suites.push_back(fmt::format("TLS_ECDHE_{}_WITH_{}", key, cipher));
    }
  }
  return policy;
}

// `roles` are the names of which it must have one, if any.
Status check_own_certificate(const net::CertificateFacts& own, const std::vector<std::string>& roles,
                             Timestamp now) {
  if (own.expires <= now) return invalid("it expired at {}", format_timestamp(own.expires));
  std::vector<std::string> names = own.dns_names;
  names.push_back(own.common_name);
  if (roles.empty() || std::ranges::find_first_of(names, roles, equal_ignoring_case) != names.end())
    return {};
  return invalid("it is for {}, and this agent needs one for {}", quote(own.common_name), roles.front());
}

}  // namespace

Duration handshake_time(const std::string& written) {
  const Result<Duration> time = parse_duration(written);
  if (!time) return 5s;
  // In Nomad 0 means no limit, which would let strangers hold connections for good.
  return *time == 0s ? 1min : *time;
}

Result<AgentTls::Contexts> AgentTls::load(const config::Tls& block, Timestamp now) const {
  const std::string server = role_name("server", region_);
  const net::TlsOptions files{.ca_file = block.ca_file,
                              .cert_file = block.cert_file,
                              .key_file = block.key_file,
                              .server_name = server};
  const net::TlsPolicy policy = policy_of(block);
  Contexts contexts;
  if (started_with_.http) {
    auto http = net::TlsServer::create(files, policy, {.need_certificate = block.verify_https_client});
    if (!http) return http.error();
    contexts.http = std::move(*http);
  }
  // An agent that is both dials itself with its server's certificate.
  std::vector<std::string> roles;
  if (started_with_.rpc) {
    if (block.verify_server_hostname) roles = {role_name("client", region_), server};
    auto rpc = net::TlsServer::create(files, policy, {.need_certificate = true, .names = roles});
    if (!rpc) return rpc.error();
    contexts.rpc = std::move(*rpc);
    if (is_server_) {
      net::TlsCallers callers{.need_certificate = true};
      if (block.verify_server_hostname) callers.names = {server};
      auto peers = net::TlsServer::create(files, policy, callers);
      if (!peers) return peers.error();
      contexts.peers = std::move(*peers);
    }
    auto dialer = net::TlsClient::create(files, policy);
    if (!dialer) return dialer.error();
    contexts.dialer = std::move(*dialer);
  }

  // A voucher proves who it is with its ward's key, so its certificate need not.
  net::TlsOptions options = files;
  options.verify = !files.ca_file.empty();
  net::TlsPolicy any_name = policy;
  any_name.checks_server_name = false;
  auto to_vouchers = net::TlsClient::create(options, any_name);
  if (!to_vouchers) return to_vouchers.error();
  contexts.to_vouchers = std::move(*to_vouchers);

  contexts.own = (contexts.rpc ? contexts.rpc : contexts.http)->certificate();
  if (is_server_ && !roles.empty()) roles = {server};
  contexts.acceptable = check_own_certificate(contexts.own, roles, now);
  if (contexts.acceptable && contexts.rpc) {
    const Status chain = contexts.rpc->check_own_chain();
    if (!chain) contexts.acceptable = chain.error().within("ca_file does not vouch for it");
  }
  if (!contexts.acceptable) {
    contexts.acceptable =
        contexts.acceptable.error().within("others would refuse the certificate " + quote(block.cert_file));
  }
  return contexts;
}

Status AgentTls::start(const config::AgentConfig& config, Timestamp now) {
  started_with_ = config.tls;
  limits_ = config.limits;
  region_ = config.region;
  is_server_ = config.server.enabled;
  if (!is_on()) return {};
  Result<Contexts> loaded = load(config.tls, now);
  if (!loaded) return loaded.error().within("tls");
  contexts_ = std::move(*loaded);
  // No reason not to start: a client still has its tasks to look after, and SIGHUP can bring a better one.
  if (!contexts_.acceptable) log::warn("tls: {}", contexts_.acceptable.error().message);
  return {};
}

void AgentTls::reload(const config::Tls& block, Timestamp now) {
  if (block.http != started_with_.http || block.rpc != started_with_.rpc ||
      block.rpc_upgrade_mode != started_with_.rpc_upgrade_mode) {
    log::warn("tls: http, rpc and rpc_upgrade_mode change only at the next start");
  }
  if (!is_on()) return;
  Result<Contexts> loaded = load(block, now);
  if (!loaded || (!loaded->acceptable && contexts_.acceptable)) {
    return log::error("tls: keeping the old certificates: {}",
                      (loaded ? loaded->acceptable.error() : loaded.error()).message);
  }
  const std::lock_guard guard(reloading_);
  contexts_ = std::move(*loaded);
  log::info("tls: reloaded the certificates; this agent's is valid until {}",
            format_timestamp(contexts_.own.expires));
  if (!contexts_.acceptable) log::warn("tls: {}", contexts_.acceptable.error().message);
}

net::Door AgentTls::http_door(net::EventLoop& loop) const {
  if (!started_with_.http) return {};
  return net::tls_door(
      loop,
      {.port_name = "HTTP",
       .server = [this] { return contexts_.http; },
       .plain_refusal = "this port speaks HTTPS, and the request was plain HTTP; use an https:// address",
       .handshake_time = handshake_time(limits_.https_handshake_timeout)});
}

net::Door AgentTls::rpc_door(net::EventLoop& loop) const {
  if (!started_with_.rpc) return {};
  return net::tls_door(loop, {.port_name = "RPC",
                              .server = [this] { return contexts_.rpc; },
                              .admits_plain = started_with_.rpc_upgrade_mode,
                              .plain_refusal = "this is the RPC port, which only agents with tls.rpc may use",
                              .handshake_time = handshake_time(limits_.rpc_handshake_timeout)});
}

net::Door AgentTls::peer_door(net::EventLoop& loop) const {
  if (!started_with_.rpc) return {};
  const auto current = [this] {
    const std::lock_guard guard(reloading_);
    return contexts_.peers;
  };
  return net::tls_door(loop,
                       {.port_name = "serf",
                        .server = current,
                        .admits_plain = started_with_.rpc_upgrade_mode,
                        .plain_refusal = "this is the serf port, which only servers with tls.rpc may use",
                        .handshake_time = handshake_time(limits_.rpc_handshake_timeout)});
}

net::CurrentTlsClient AgentTls::rpc_client() const {
  return [this] {
    const std::lock_guard guard(reloading_);
    return contexts_.dialer;
  };
}

std::optional<Timestamp> AgentTls::expiry() const {
  return is_on() ? std::optional(contexts_.own.expires) : std::nullopt;
}

}  // namespace berth::agent
