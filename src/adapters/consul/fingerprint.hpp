#pragma once

#include <compare>
#include <cstdint>
#include <string_view>

#include "base/result.hpp"
#include "base/values.hpp"

namespace berth::consul {

struct Version {
  int64_t major = 0;
  int64_t minor = 0;
  auto operator<=>(const Version&) const = default;
};

inline constexpr Version oldest_version{1, 7};

// What a Consul agent says of itself.
struct Fingerprint {
  Version version;
  StringMap attributes;  // For the node.
  bool operator==(const Fingerprint&) const = default;
};

// From the answer to /v1/agent/self. Fails for a Consul that is too old.
Result<Fingerprint> read_fingerprint(std::string_view json);

}  // namespace berth::consul
