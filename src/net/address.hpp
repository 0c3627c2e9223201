#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace berth::net {

struct HostPort {
  std::string host;  // With no brackets.
  uint16_t port = 0;
  bool operator==(const HostPort&) const = default;
};

// "host:4647" or "[::1]:4647". With a `default_port`, also "host", "[::1]" and "::1".
Result<HostPort> parse_host_port(std::string_view text, std::optional<uint16_t> default_port = {});

std::string to_string(const HostPort& address);

}  // namespace berth::net
