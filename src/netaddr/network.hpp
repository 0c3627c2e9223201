#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace berth::netaddr {

using Bits = __uint128_t;

// An IP address with the length of its network's prefix.
struct Network {
  Bits address = 0;  // IPv4 uses the low 32 bits.
  int prefix = 32;
  bool ipv6 = false;

  int width() const { return ipv6 ? 128 : 32; }
  Bits all_bits() const { return ~Bits{0} >> (128 - width()); }
  Bits host_mask() const { return prefix >= width() ? 0 : all_bits() >> prefix; }
  Bits first() const { return address & ~host_mask(); }
  Bits last() const { return address | host_mask(); }
  Network at(Bits other) const { return {other & all_bits(), prefix, ipv6}; }

  // Whether `other`'s address lies within this network.
  bool contains(const Network& other) const;

  bool is_unspecified() const { return address == 0; }
  bool is_loopback() const;
  bool is_link_local() const;
  bool is_multicast() const;

  std::string address_text() const;
  bool operator==(const Network&) const = default;
};

// "10.0.0.0/8", "fd00::/8", or one address alone.
Result<Network> parse_network(std::string_view text);

// Whether the address lies in any of `networks`, which are well-formed and separated by spaces.
bool is_within(const Network& address, std::string_view networks);

}  // namespace berth::netaddr
