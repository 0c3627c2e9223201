#include "client/last_words.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

#include "base/text.hpp"

namespace berth::client {
namespace {

constexpr size_t max_lines = 3;

}  // namespace

std::string last_words(std::string_view output, const csi::Secrets& secrets) {
  const std::string text = csi::redact(output, secrets);
  const std::vector<std::string_view> lines = split(text, '\n');
  std::vector<std::string> kept;
  for (const std::string_view line : std::views::reverse(lines)) {
    if (kept.size() < max_lines && !trim(line).empty()) kept.push_back(quote(trim(line)));
  }
  std::ranges::reverse(kept);
  return join(kept, ", ");
}

}  // namespace berth::client
