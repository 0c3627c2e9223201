#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "netaddr/interface.hpp"

namespace berth::netaddr {

// Numbers are text too.
using Value = std::variant<std::string, Interfaces>;

// Calls one of go-sockaddr's template functions, such as "GetPrivateIP" or "include".
Result<Value> call(std::string_view name, const std::vector<Value>& arguments, const Interfaces& machine);

// Of one function's result, and of a template's output.
inline constexpr size_t max_text_bytes = size_t{32} << 10;

}  // namespace berth::netaddr
