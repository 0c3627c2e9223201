#include "model/number_ranges.hpp"

#include "base/text.hpp"

namespace berth {

Result<std::vector<NumberRange>> parse_number_ranges(std::string_view text) {
  std::vector<NumberRange> ranges;
  if (trim(text).empty()) return ranges;
  for (const std::string_view piece : split(text, ',')) {
    const std::vector<std::string_view> ends = split(piece, '-');
    const auto first = parse_integer(trim(ends.front()));
    const auto last = parse_integer(trim(ends.back()));
    if (ends.size() > 2 || !first || !last || *first > *last || *last > 65535) {
      return invalid("{} is not a number up to 65535 or a rising range such as 8000-8100", quote(piece));
    }
    ranges.push_back({static_cast<int>(*first), static_cast<int>(*last)});
  }
  return ranges;
}

}  // namespace berth
