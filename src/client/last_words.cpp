#include "client/last_words.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

#include "base/text.hpp"

namespace berth::client {
namespace {

constexpr size_t max_lines = 3;
constexpr size_t shortest_secret = 4;  // Hiding "ro" or "1" would leave nothing to read.

// By position, since one secret may overlap another.
std::string without(const std::set<std::string>& secrets, std::string_view text) {
  std::string hidden(text);
  for (const std::string& secret : secrets) {
    if (secret.size() < shortest_secret) continue;
    for (size_t at = text.find(secret); at != std::string_view::npos; at = text.find(secret, at + 1)) {
      hidden.replace(at, secret.size(), secret.size(), '*');
    }
  }
  return hidden;
}

}  // namespace

std::string last_words(std::string_view output, const std::set<std::string>& secrets) {
  const std::string text = without(secrets, output);
  const std::vector<std::string_view> lines = split(text, '\n');
  std::vector<std::string> kept;
  for (const std::string_view line : std::views::reverse(lines)) {
    if (kept.size() < max_lines && !trim(line).empty()) kept.push_back(quote(trim(line)));
  }
  std::ranges::reverse(kept);
  return join(kept, ", ");
}

}  // namespace berth::client
