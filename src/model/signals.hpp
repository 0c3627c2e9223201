#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace berth {

// The number of a signal named as in "SIGTERM", in any case, with or without "SIG".
std::optional<int> parse_signal(std::string_view name);

// Every name that parse_signal() knows, each with "SIG".
std::vector<std::string_view> signal_names();

}  // namespace berth
