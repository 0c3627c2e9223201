#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

// The candidate that `written` is most likely a slip for, or "" if none is close.
std::string_view nearest_name(std::string_view written, std::span<const std::string_view> candidates);

// `did you mean "count"?`, or "" if no candidate is close. Takes any range of strings.
template <class Names>
std::string did_you_mean(std::string_view written, const Names& names) {
  const std::vector<std::string_view> candidates(std::begin(names), std::end(names));
  const std::string_view nearest = nearest_name(written, candidates);
  return nearest.empty() ? "" : "did you mean \"" + std::string(nearest) + "\"?";
}

}  // namespace berth
