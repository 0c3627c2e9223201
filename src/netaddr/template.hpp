#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "netaddr/interface.hpp"

namespace berth::netaddr {

inline constexpr size_t max_template_bytes = 4096;
inline constexpr int max_template_nesting = 32;
inline constexpr int max_template_steps = 100'000;

// Expands a go-sockaddr template such as `{{ GetPrivateInterfaces | attr "address" }}:4646`. Of Go's
// template language it knows pipelines, parentheses, variables, if, with, range and else.
// Every part is checked, even those that these interfaces do not reach.
Result<std::string> expand(std::string_view text, const Interfaces& interfaces);

}  // namespace berth::netaddr
