#pragma once

#include <string_view>

namespace berth {

std::string_view berth_version();

// The Nomad release whose files, API and commands Berth follows.
inline constexpr std::string_view compatible_nomad_version = "1.11.3";

}  // namespace berth
