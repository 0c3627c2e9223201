#include "base/byte_size.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace berth {
namespace {

std::optional<double> bytes_per_unit(std::string_view unit) {
  if (unit.ends_with('b')) unit.remove_suffix(1);
  if (unit.empty()) return 1;
  const size_t power = std::string_view("kmgtpe").find(unit.front());
  const std::string_view rest = unit.substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "i")) return std::nullopt;
  return std::pow(rest.empty() ? 1000.0 : 1024.0, static_cast<double>(power + 1));
}

}  // namespace

std::optional<int64_t> parse_bytes(std::string_view text) {
  constexpr double most_bytes = 9e18;
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> number = parse_number(text.substr(0, digits));
  const std::optional<double> unit = bytes_per_unit(to_lower(trim(text.substr(digits))));
  if (!number || !unit || *number * *unit > most_bytes) return std::nullopt;
  return static_cast<int64_t>(*number * *unit);
}

}  // namespace berth
