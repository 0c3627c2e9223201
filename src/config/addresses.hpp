#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/agent_config.hpp"
#include "config/findings.hpp"
#include "netaddr/interface.hpp"

namespace berth::config {

struct Endpoint {
  std::string host;  // An IPv6 address has no brackets here.
  int port = 0;
  bool operator==(const Endpoint&) const = default;
};

// host:port, or [host]:port.
std::string to_string(const Endpoint& endpoint);

// Takes "host", "host:port", "[::1]:port" and a bare IPv6 address.
Result<Endpoint> parse_endpoint(std::string_view text, int default_port);

bool is_loopback(const Endpoint& endpoint);

// As in "provider=aws tag_key=...", which asks a cloud for addresses and may hold its secret key.
bool is_auto_join(std::string_view server);

// From all four settings that name other servers to join.
Strings join_addresses(const ServerConfig& server);

// The consul block that has no name, or the name "default". Berth uses no other.
Consul default_consul(const AgentConfig& config);

// What the address settings come to on one machine.
struct ResolvedAddresses {
  std::vector<Endpoint> http;
  Endpoint rpc;
  Endpoint serf;
  std::vector<Endpoint> dns;  // Empty unless DNS is enabled.
  Endpoint advertised_http;
  Endpoint advertised_rpc;
  Endpoint advertised_serf;
  Strings servers;     // host:port, for the client to dial.
  Strings peers;       // host:port, for the server to join.
  std::string consul;  // Empty unless consul.address is written.
  std::string network_interface;
  Named<HostNetwork> host_networks;
};

// Faults go to `findings`, as errors.
ResolvedAddresses resolve_addresses(const AgentConfig& config, const netaddr::Interfaces& interfaces,
                                    Findings& findings);

}  // namespace berth::config
