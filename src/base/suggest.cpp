#include "base/suggest.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"

namespace berth {
namespace {

// Insertions, deletions, changes and swaps of neighbours each count as one.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> two_above(to.size() + 1);
  std::vector<size_t> above(to.size() + 1);
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= from.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      const size_t change = from[i - 1] == to[j - 1] ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
      const bool swapped = i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1];
      if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string_view nearest_name(std::string_view written, std::span<const std::string_view> candidates) {
  constexpr size_t longest_name = 128;
  if (written.size() > longest_name) return {};
  const std::string wanted = to_lower(written);
  size_t best_distance = std::clamp<size_t>((written.size() + 1) / 3, 1, 3) + 1;
  std::string_view best;
  for (const std::string_view candidate : candidates) {
    const size_t length_gap =
        std::max(candidate.size(), wanted.size()) - std::min(candidate.size(), wanted.size());
    if (candidate.size() > longest_name || length_gap >= best_distance) continue;
    const size_t distance = edit_distance(wanted, to_lower(candidate));
    if (distance < best_distance) {
      best_distance = distance;
      best = candidate;
    }
  }
  return best;
}

}  // namespace berth
