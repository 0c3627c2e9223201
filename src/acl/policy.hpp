#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "acl/rules.hpp"
#include "base/diagnostic.hpp"

namespace berth::acl {

inline constexpr size_t max_policy_bytes = size_t{256} << 10;

// Reads HCL1 or JSON. Nothing if there is an error among the `diagnostics`.
std::optional<Rules> parse_policy(std::string file_name, std::string_view text, Diagnostics& diagnostics);

}  // namespace berth::acl
