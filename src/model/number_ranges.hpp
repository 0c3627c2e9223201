#pragma once

#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace berth {

struct NumberRange {
  int first = 0;
  int last = 0;
  bool contains(int number) const { return first <= number && number <= last; }
  bool operator==(const NumberRange&) const = default;
};

// Ports or cores, as in "22,8000-8100". Numbers run from 0 to 65535; empty text gives no ranges.
Result<std::vector<NumberRange>> parse_number_ranges(std::string_view text);

}  // namespace berth
