#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "hcl/function.hpp"
#include "hcl/unicode.hpp"

namespace berth::hcl {
namespace {

using Groups = std::vector<re2::StringPiece>;

// Text, followed by the group (if any) that a $1, $name or ${name} after it stands for.
struct Piece {
  std::string text;
  std::optional<size_t> group;
};

std::optional<size_t> find_group(const RE2& pattern, std::string_view name) {
  const std::optional<int64_t> number =
      name.size() > 1 && name.front() == '0' ? std::nullopt : parse_integer(name);
  if (number)
    return *number <= pattern.NumberOfCapturingGroups() ? std::optional<size_t>(*number) : std::nullopt;
  const std::map<std::string, int>& named = pattern.NamedCapturingGroups();
  const auto found = named.find(std::string(name));
  return found == named.end() ? std::nullopt : std::optional<size_t>(found->second);
}

std::vector<Piece> parse_replacement(const RE2& pattern, std::string_view rest) {
  std::vector<Piece> pieces(1);
  while (!rest.empty()) {
    const bool braced = rest.starts_with("${");
    const std::string_view after = rest.substr(braced ? 2 : 1);
    size_t length = 0;
    while (rest.front() == '$' && length < after.size() &&
           (is_ascii_letter(after[length]) || is_digit(after[length]) || after[length] == '_')) {
      ++length;
    }
    if (length == 0 || (braced && !after.substr(length).starts_with('}'))) {
      pieces.back().text += rest.front();
      rest.remove_prefix(rest.starts_with("$$") ? 2 : 1);
      continue;
    }
    pieces.back().group = find_group(pattern, after.substr(0, length));
    pieces.emplace_back();
    rest = after.substr(length + (braced ? 1 : 0));
  }
  return pieces;
}

// Go also spells a named group (?<name>...), which this RE2 does not.
std::string with_known_group_syntax(std::string_view pattern) {
  std::string result;
  while (!pattern.empty()) {
    const size_t length = pattern.starts_with('\\') ? 2 : 1;
    if (pattern.starts_with("(?<")) {
      result += "(?P";
      pattern.remove_prefix(2);
    }
    result += pattern.substr(0, length);
    pattern.remove_prefix(std::min(length, pattern.size()));
  }
  return result;
}

Value replace_matches(Call& call, const RE2& pattern, std::string_view text,
                      const std::vector<Piece>& replacement) {
  Groups groups(static_cast<size_t>(pattern.NumberOfCapturingGroups()) + 1);
  // At worst one search runs every instruction, with a copy of the groups, on all the remaining text.
  constexpr size_t instructions_per_work = 256;
  const size_t per_byte = static_cast<size_t>(pattern.ProgramSize()) * (1 + groups.size() / 8);
  std::string result;
  size_t copied = 0;
  for (size_t at = 0; at <= text.size();) {
    call.spend(replacement.size() + (text.size() - at + 1) * per_byte / instructions_per_work);
    if (!pattern.Match({text.data(), text.size()}, at, text.size(), RE2::UNANCHORED, groups.data(),
                       static_cast<int>(groups.size()))) {
      break;
    }
    const auto begin = static_cast<size_t>(groups[0].data() - text.data());
    const size_t end = begin + groups[0].size();
    call.append(result, text.substr(copied, begin - copied));
    // An empty match right after another match does not count.
    if (end > copied || at == 0) {
      for (const Piece& piece : replacement) {
        call.append(result, piece.text);
        if (piece.group) call.append(result, {groups[*piece.group].data(), groups[*piece.group].size()});
      }
    }
    copied = end;
    at = std::max(end, at + (at < text.size() ? first_code_point(text.substr(at)).length : 1));
  }
  call.append(result, text.substr(copied));
  return Value::string(std::move(result));
}

Value regex_replace(Call& call) {
  constexpr size_t longest_pattern = 4096;
  constexpr uint64_t work_per_pattern_byte = 10;
  constexpr uint64_t work_of_largest_program = 30'000;
  const std::string written = call.text(1);
  if (written.size() > longest_pattern) {
    throw CallError{fmt::format("the pattern is longer than the limit of {} bytes", longest_pattern), 1};
  }
  call.spend(written.size() * work_per_pattern_byte);
  RE2::Options options;
  options.set_log_errors(false);
  options.set_max_mem(1 << 20);
  const RE2 pattern(with_known_group_syntax(written), options);
  call.spend(pattern.ok() ? static_cast<uint64_t>(pattern.ProgramSize()) : work_of_largest_program);
  if (!pattern.ok()) throw CallError{"the pattern is not valid: " + pattern.error(), 1};
  const std::string replacement = call.text(2);
  call.spend(replacement.size());
  return replace_matches(call, pattern, call.text(0), parse_replacement(pattern, replacement));
}

constexpr std::array regex_table{Function{"regex_replace", 3, 3, regex_replace}};

}  // namespace

std::span<const Function> regex_functions() {
  return regex_table;
}

}  // namespace berth::hcl
