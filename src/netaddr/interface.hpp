#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "netaddr/network.hpp"

// go-sockaddr's operations on a machine's addresses. All are pure: the caller lists the addresses.
namespace berth::netaddr {

// One address of one network interface.
struct Interface {
  std::string name;
  Network network;
  std::vector<std::string>
      flags;  // Of "up", "broadcast", "loopback", "pointtopoint", "multicast", "running".
  bool default_route = false;

  bool has_flag(std::string_view flag) const;
};

using Interfaces = std::vector<Interface>;

// For messages: "lo 127.0.0.1, eth0 10.0.0.5".
std::string describe(const Interfaces& interfaces);

// Those that are up and can be routed, the default route's first and IPv4 before IPv6.
Interfaces private_only(const Interfaces& interfaces);
Interfaces public_only(const Interfaces& interfaces);

// Keeps those for which the match of `selector` ("name", "network", "flags", ...) equals `wanted`.
Result<Interfaces> select(std::string_view selector, std::string_view argument, bool wanted,
                          Interfaces interfaces);

// `keys` is as in "default,-type,+size".
Result<Interfaces> sort_by(std::string_view keys, Interfaces interfaces);

// Drops each one whose attribute equals that of the one before.
Result<Interfaces> unique_by(std::string_view name, const Interfaces& interfaces);

// `operation` is "address" or "network" with a signed offset, or "mask" with a length.
Result<Interfaces> apply_math(std::string_view operation, std::string_view operand, Interfaces interfaces);

Result<std::string> attribute(std::string_view name, const Interface& interface);

}  // namespace berth::netaddr
