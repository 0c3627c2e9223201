#include "config/addresses.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "netaddr/template.hpp"

namespace berth::config {
namespace {

constexpr int default_rpc_port = 4647;
constexpr int default_serf_port = 4648;
constexpr int64_t highest_port = 65535;

std::string_view without_brackets(std::string_view host) {
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

class Resolver {
 public:
  Resolver(const netaddr::Interfaces& interfaces, Findings& findings)
      : interfaces_(interfaces), findings_(findings) {}

  // The distinct words that the template gives: at least one, unless a fault was reported.
  Strings words(std::string_view path, std::string_view text) const {
    const Result<std::string> expanded = netaddr::expand(text, interfaces_);
    if (!expanded) {
      fault(path, expanded.error().message);
      return {};
    }
    Strings found;
    for (const std::string_view piece : split(*expanded, ' ')) {
      const std::string_view word = trim(piece);
      if (!word.empty() && std::ranges::find(found, word) == found.end()) found.emplace_back(word);
    }
    if (found.empty()) fault(path, quote(text) + " matches nothing on this machine", what_there_is());
    return found;
  }

  std::string word(std::string_view path, std::string_view text) const {
    if (text.empty()) return "";
    const Strings found = words(path, text);
    if (found.size() > 1)
      fault(path, fmt::format("one value is needed, but there are {}", join(found, ", ")));
    return found.empty() ? "" : found.front();
  }

  Endpoint endpoint(std::string_view path, std::string_view text, int default_port) const {
    if (text.empty()) return {};
    const Result<Endpoint> parsed = parse_endpoint(text, default_port);
    if (!parsed) fault(path, parsed.error().message, what_there_is());
    return parsed ? *parsed : Endpoint{};
  }

  Endpoint bound(std::string_view path, std::string_view host, int64_t port) const {
    Endpoint parsed = endpoint(path, host, 0);
    if (parsed.port != 0) fault(path, quote(host) + " has a port", "ports are set in the ports block");
    parsed.port = static_cast<int>(port);
    return parsed;
  }

  Endpoint advertised(std::string_view path, std::string_view text, const Endpoint& bound) const {
    if (!text.empty()) return endpoint(path, word(path, text), bound.port);
    const Result<netaddr::Network> address = netaddr::parse_network(bound.host);
    if (!address || !address->is_unspecified()) return bound;
    for (const auto& candidates : {netaddr::private_only(interfaces_), netaddr::public_only(interfaces_)}) {
      if (!candidates.empty()) return {candidates.front().network.address_text(), bound.port};
    }
    return {"127.0.0.1", bound.port};
  }

  void add_servers(std::string_view path, const Strings& written, Strings& servers,
                   int default_port = default_rpc_port) const {
    for (const std::string& entry : written) {
      if (entry.empty() || is_auto_join(entry)) continue;
      for (const std::string& text : words(path, entry)) {
        std::string server = to_string(endpoint(path, text, default_port));
        if (std::ranges::find(servers, server) == servers.end()) servers.push_back(std::move(server));
      }
    }
  }

 private:
  void fault(std::string_view path, std::string_view problem, std::string hint = "") const {
    findings_.add(Gravity::error, path, fmt::format("{}: {}", path, problem), std::move(hint));
  }

  std::string what_there_is() const { return "this machine has " + netaddr::describe(interfaces_); }

  const netaddr::Interfaces& interfaces_;
  Findings& findings_;
};

void resolve_client(const ClientConfig& client, const Resolver& resolver, ResolvedAddresses& resolved) {
  resolver.add_servers("client.servers", client.servers, resolved.servers);
  resolver.add_servers("client.server_join.retry_join", client.server_join.retry_join.value_or(Strings()),
                       resolved.servers);
  resolved.network_interface = resolver.word("client.network_interface", client.network_interface);
  resolved.host_networks = client.host_network;
  for (auto& [name, network] : resolved.host_networks) {
    network.interface =
        resolver.word(fmt::format("client.host_network.{}.interface", name), network.interface);
  }
}

}  // namespace

std::string to_string(const Endpoint& endpoint) {
  const bool ipv6 = endpoint.host.find(':') != std::string::npos;
  return fmt::format("{}:{}", ipv6 ? "[" + endpoint.host + "]" : endpoint.host, endpoint.port);
}

Result<Endpoint> parse_endpoint(std::string_view text, int default_port) {
  const size_t colon = text.rfind(':');
  const bool has_port =
      colon != std::string_view::npos && (text.find(':') == colon || text.substr(0, colon).ends_with(']'));
  const std::string host(without_brackets(has_port ? text.substr(0, colon) : text));
  if (host.empty()) return invalid("{} has no host", quote(text));
  if (host.find_first_of("/[]") != std::string::npos) {
    return invalid("{} is not of the form host or host:port", quote(text));
  }
  if (!has_port) return Endpoint{host, default_port};
  const std::optional<int64_t> port = parse_integer(text.substr(colon + 1));
  if (!port || *port < 1 || *port > highest_port) {
    return invalid("the port in {} must be from 1 to {}", quote(text), highest_port);
  }
  return Endpoint{host, static_cast<int>(*port)};
}

bool is_loopback(const Endpoint& endpoint) {
  const Result<netaddr::Network> address = netaddr::parse_network(endpoint.host);
  return address ? address->is_loopback() : endpoint.host == "localhost";
}

bool is_auto_join(std::string_view server) {
  return server.find("provider=") != std::string_view::npos || server.starts_with("exec=");
}

Consul default_consul(const AgentConfig& config) {
  const auto found = std::ranges::find(config.consul, "default", &Consul::name);
  return found != config.consul.end() ? *found : Consul();
}

Strings join_addresses(const ServerConfig& server) {
  Strings all;
  for (const Strings& list :
       {server.server_join.retry_join.value_or(Strings()), server.server_join.start_join.value_or(Strings()),
        server.retry_join, server.start_join}) {
    all.insert(all.end(), list.begin(), list.end());
  }
  return all;
}

ResolvedAddresses resolve_addresses(const AgentConfig& config, const netaddr::Interfaces& interfaces,
                                    Findings& findings) {
  const Resolver resolver(interfaces, findings);
  const Endpoint bind = resolver.bound("bind_addr", resolver.word("bind_addr", config.bind_addr), 0);
  const auto bound = [&](std::string_view path, const std::string& text, int64_t port) {
    return resolver.bound(path, text.empty() ? bind.host : resolver.word(path, text), port);
  };

  ResolvedAddresses resolved;
  if (!config.addresses.http.empty()) {
    for (const std::string& host : resolver.words("addresses.http", config.addresses.http)) {
      resolved.http.push_back(resolver.bound("addresses.http", host, config.ports.http));
    }
  }
  if (resolved.http.empty()) resolved.http.push_back(bound("addresses.http", "", config.ports.http));
  const auto outward = std::ranges::find_if_not(resolved.http, is_loopback);
  resolved.advertised_http =
      resolver.advertised("advertise.http", config.advertise.http,
                          outward != resolved.http.end() ? *outward : resolved.http.front());
  if (config.server.enabled) {
    resolved.rpc = bound("addresses.rpc", config.addresses.rpc, config.ports.rpc);
    resolved.advertised_rpc = resolver.advertised("advertise.rpc", config.advertise.rpc, resolved.rpc);
    resolved.serf = bound("addresses.serf", config.addresses.serf, config.ports.serf);
    resolved.advertised_serf = resolver.advertised("advertise.serf", config.advertise.serf, resolved.serf);
    resolver.add_servers("server.server_join", join_addresses(config.server), resolved.peers,
                         default_serf_port);
  }
  if (config.dns.enabled.value_or(false)) {
    for (const std::string& host : resolver.words("dns.address", config.dns.address)) {
      resolved.dns.push_back(resolver.bound("dns.address", host, config.dns.port));
    }
  }
  resolved.consul = resolver.word("consul.address", default_consul(config).address);
  if (config.client.enabled) resolve_client(config.client, resolver, resolved);
  return resolved;
}

}  // namespace berth::config
