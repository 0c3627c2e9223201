#include "cli/command_table.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace berth::cli {

std::vector<std::string> expand_alias(std::span<const Alias> aliases, std::span<const std::string> words) {
  const auto alias = words.empty() ? aliases.end() : std::ranges::find(aliases, words.front(), &Alias::name);
  if (alias == aliases.end()) return {words.begin(), words.end()};
  const std::vector<std::string_view> name = split(alias->command, ' ');
  std::vector<std::string> expanded(name.begin(), name.end());
  expanded.insert(expanded.end(), words.begin() + 1, words.end());
  return expanded;
}

size_t words_that_spell(std::string_view name, std::span<const std::string> words) {
  const std::vector<std::string_view> parts = split(name, ' ');
  const bool same = parts.size() <= words.size() && std::equal(parts.begin(), parts.end(), words.begin());
  return same ? parts.size() : 0;
}

std::vector<Flag> all_flags(const Command& command) {
  std::vector<Flag> flags = command.flags;
  flags.insert(flags.end(), command.general_flags.begin(), command.general_flags.end());
  return flags;
}

}  // namespace berth::cli
