#pragma once

#include <algorithm>
#include <cctype>
#include <string_view>

#include "model/network.hpp"

// What submission checks of a `network` block, and the client again once its variables are resolved.
namespace berth {

inline constexpr std::string_view cni_mode_prefix = "cni/";
inline constexpr std::string_view hostname_rule =
    "use 1 to 64 letters, digits, hyphens, underscores and dots";

// Whether its tasks get a network namespace of their own.
inline bool is_isolated(const NetworkResource& network) {
  return !network.mode.empty() && network.mode != "host";
}

inline bool is_hostname(std::string_view name) {
  constexpr size_t longest = 64;  // The kernel's limit.
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  return !name.empty() && name.size() <= longest && std::ranges::all_of(name, allowed);
}

// Whether it stays one entry when it is written to resolv.conf.
inline bool is_resolver_word(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c > ' ' && c != '#' && c != ';'; });
}

}  // namespace berth
