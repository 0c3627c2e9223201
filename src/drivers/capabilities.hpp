#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace berth::drivers {

// A bit for each, by the kernel's numbers.
using Capabilities = uint64_t;

// Names are in any case, with or without "cap_"; "all" is every one. `field` is for the error.
Result<Capabilities> parse_capabilities(std::string_view field, const std::vector<std::string>& names);

// What a node allows unless its operator says otherwise.
Capabilities default_capabilities();

struct CapabilityGrant {
  Capabilities bound = 0;  // The most that the task can ever have.
  Capabilities held = 0;   // What it starts with.
};

// Root holds all within its bound. Another user holds what it asks for by name, and the right to bind low
// ports: with the rest of the defaults it could become root, or ignore the modes of files.
Result<CapabilityGrant> grant_capabilities(Capabilities allowed, const std::vector<std::string>& cap_add,
                                           const std::vector<std::string>& cap_drop, bool is_root);

}  // namespace berth::drivers
