#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/utf8.hpp"
#include "tmpl/function.hpp"
#include "tmpl/strings.hpp"

namespace berth::tmpl {

class Pattern {
 public:
  explicit Pattern(std::string_view written)
      : regex(in_re2_syntax(written), options()), reach(reach_of(written)) {}

  // How far past its match a search can read.
  enum class Reach { near, line, anywhere };

  const RE2 regex;
  const Reach reach;

 private:
  // In doubt, the further one.
  static Reach reach_of(std::string_view written) {
    if (written.find_first_of("*+{") == std::string_view::npos) return Reach::near;
    if (written.starts_with("(?m)")) written.remove_prefix(4);
    const bool may_match_newline = written.find_first_of("[\\\n") != std::string_view::npos ||
                                   written.find("(?") != std::string_view::npos;
    return may_match_newline ? Reach::anywhere : Reach::line;
  }

  static RE2::Options options() {
    RE2::Options quiet;
    quiet.set_log_errors(false);
    quiet.set_max_mem(1 << 20);
    return quiet;
  }

  // Go also spells a named group (?<name>...), which this RE2 does not.
  static std::string in_re2_syntax(std::string_view rest) {
    std::string pattern;
    while (!rest.empty()) {
      const std::string_view piece =
          rest.substr(0, rest.starts_with("(?<") || rest.starts_with('\\') ? 2 : 1);
      pattern += piece;
      if (piece == "(?") pattern += 'P';
      rest.remove_prefix(piece.size());
    }
    return pattern;
  }
};

namespace {

// The pattern is always the first argument. It may be one that is not ok().
std::shared_ptr<const Pattern> compile_pattern(const Call& call) {
  constexpr size_t most_kept = 16;
  constexpr uint64_t steps_of_largest = 200'000;
  auto& patterns = call.session().patterns;
  const std::string_view written = call.text(0);
  if (const auto known = patterns.find(written); known != patterns.end()) return known->second;
  if (written.size() > max_pattern_bytes)
    call.refuse(0, fmt::format("is longer than the limit of {} bytes", max_pattern_bytes));
  if (patterns.size() == most_kept) patterns.clear();
  // A Unicode class takes far longer to read than its few bytes suggest.
  const bool has_classes =
      written.find("\\p") != std::string_view::npos || written.find("\\P") != std::string_view::npos;
  call.heap().spend(100 + written.size() * (has_classes ? 500 : 20));
  const auto pattern = std::make_shared<const Pattern>(written);
  call.heap().spend(pattern->regex.ok() ? 10 * static_cast<uint64_t>(pattern->regex.ProgramSize())
                                        : steps_of_largest);
  return patterns[written] = pattern;
}

// Finds one match after another, as Go does: an empty one right after another does not count.
class Matcher {
 public:
  Matcher(const Call& call, std::string_view text, bool wants_groups = false)
      : heap_(call.heap()), pattern_(compile_pattern(call)), text_(text) {
    if (!pattern_->regex.ok()) call.refuse(0, "is not a valid regular expression");
    groups_.resize(wants_groups ? static_cast<size_t>(pattern_->regex.NumberOfCapturingGroups()) + 1 : 1);
  }

  bool next() {
    const size_t previous_end = end_;
    while (from_ <= text_.size() && search()) {
      const size_t start = from_;
      begin_ = static_cast<size_t>(groups_[0].data() - text_.data());
      end_ = begin_ + groups_[0].size();
      from_ = end_ > start
                  ? end_
                  : start + (start < text_.size() ? first_code_point(text_.substr(start)).length : 1);
      if (end_ > previous_end || start == 0) {
        before_ = text_.substr(previous_end, begin_ - previous_end);
        return true;
      }
    }
    return false;
  }

  std::string_view before() const { return before_; }
  std::string_view after() const { return text_.substr(end_); }
  std::string_view match() const { return text_.substr(begin_, end_ - begin_); }
  bool is_empty_at_start() const { return end_ == 0; }
  bool is_empty_at_end() const { return begin_ == text_.size(); }

  // By number or by name. Empty if there is none.
  std::string_view group(std::string_view name) const {
    std::optional<uint64_t> number =
        name.size() > 1 && name.front() == '0' ? std::nullopt : read_unsigned(name);
    const std::map<std::string, int>& named = pattern_->regex.NamedCapturingGroups();
    if (const auto found = named.find(std::string(name)); !number && found != named.end())
      number = found->second;
    return number && *number < groups_.size()
               ? std::string_view(groups_[*number].data(), groups_[*number].size())
               : "";
  }

 private:
  // At worst a search runs every instruction on all the remaining text. Mostly it stops after the match, or
  // gets through the rest far faster.
  bool search() {
    const uint64_t per_byte = static_cast<uint64_t>(pattern_->regex.ProgramSize()) * (1 + groups_.size() / 8);
    const uint64_t remaining = text_.size() - from_ + 1;
    heap_.afford(remaining * per_byte / 16);
    const bool found =
        pattern_->regex.Match({text_.data(), text_.size()}, from_, text_.size(), RE2::UNANCHORED,
                              groups_.data(), static_cast<int>(groups_.size()));
    const uint64_t read = found ? static_cast<size_t>(groups_[0].end() - text_.data()) - from_ : remaining;
    heap_.spend(4 + read * per_byte / 16 + lookahead(from_ + read) * per_byte / 512);
    return found;
  }

  uint64_t lookahead(size_t end) const {
    const std::string_view rest = text_.substr(std::min(end, text_.size()));
    if (pattern_->reach == Pattern::Reach::near)
      return std::min(rest.size(), pattern_->regex.pattern().size());
    return pattern_->reach == Pattern::Reach::line ? std::min(rest.find('\n'), rest.size()) : rest.size();
  }

  Heap& heap_;
  std::shared_ptr<const Pattern> pattern_;
  std::string_view text_;
  std::string_view before_;
  std::vector<re2::StringPiece> groups_;
  size_t from_ = 0;
  size_t begin_ = 0;
  size_t end_ = 0;
};

// $1, $name and ${name} stand for groups, and $$ for a dollar.
void expand_groups(Buffer& out, std::string_view rest, const Matcher& matcher) {
  out.heap().spend_on_text(rest.size());
  for (size_t dollar = rest.find('$'); dollar != std::string_view::npos; dollar = rest.find('$')) {
    out.heap().spend(1);
    out.add(rest.substr(0, dollar));
    rest.remove_prefix(dollar + 1);
    const bool is_braced = rest.starts_with('{');
    const std::string_view inner = rest.substr(is_braced ? 1 : 0);
    const std::string_view name(inner.begin(), std::ranges::find_if_not(inner, is_word_byte));
    if (name.empty() || (is_braced && !inner.substr(name.size()).starts_with('}'))) {
      out.add('$');
      rest = without_prefix(rest, "$");
    } else {
      out.add(matcher.group(name));
      rest.remove_prefix(name.size() + (is_braced ? 2 : 0));
    }
  }
  out.add(rest);
}

Value replace_matches(Call& call, std::string_view text, std::string_view replacement) {
  const bool expands = !call.name().ends_with("Literal") && replacement.find('$') != std::string_view::npos;
  Matcher matcher(call, text, expands);
  Buffer out(call.heap());
  while (matcher.next()) {
    out.add(matcher.before());
    expands ? expand_groups(out, replacement, matcher) : out.add(replacement);
  }
  out.add(matcher.after());
  return out.finish();
}

Value has_match(Call& call) {
  if (call.name() == "sprig_regexMatch" && !compile_pattern(call)->regex.ok()) return Value::boolean(false);
  return Value::boolean(Matcher(call, call.text(1)).next());
}

Value first_match(Call& call) {
  Matcher matcher(call, call.text(1));
  return Value::view(matcher.next() ? matcher.match() : "");
}

// A negative count, read as unsigned, is no limit.
Value all_matches(Call& call) {
  Matcher matcher(call, call.text(1));
  ListBuilder matches(call.heap());
  while (matches.items().size() < call[2].as_unsigned() && matcher.next()) {
    matches.add(Value::view(matcher.match()));
  }
  return matches.items().empty() ? Value::zero(types::strings) : matches.finish(types::strings);
}

Value split_at_matches(Call& call) {
  Matcher matcher(call, call.text(1));
  if (call.integer(2) == 0) return Value::zero(types::strings);
  ListBuilder parts(call.heap());
  while (parts.items().size() + 1 < call[2].as_unsigned() && matcher.next()) {
    if (!matcher.is_empty_at_start()) parts.add(Value::view(matcher.before()));
  }
  if (!matcher.is_empty_at_end() || (call.text(1).empty() && !call.text(0).empty()))
    parts.add(Value::view(matcher.after()));
  return parts.finish(types::strings);
}

Value quote_for_pattern(Call& call) {
  Buffer out(call.heap());
  for (const char byte : call.text(0)) {
    if (std::string_view(R"(\.+*?()|[]{}^$)").find(byte) != std::string_view::npos) out.add('\\');
    out.add(byte);
  }
  return out.finish();
}

constexpr auto regex_table = std::to_array<Function>({
    {"regexMatch sprig_regexMatch sprig_mustRegexMatch", "ss", has_match},
    {"regexReplaceAll", "sss", [](Call& call) { return replace_matches(call, call.text(2), call.text(1)); }},
    {"sprig_regexReplaceAll sprig_mustRegexReplaceAll sprig_regexReplaceAllLiteral "
     "sprig_mustRegexReplaceAllLiteral",
     "sss", [](Call& call) { return replace_matches(call, call.text(1), call.text(2)); }},
    {"sprig_regexFind sprig_mustRegexFind", "ss", first_match},
    {"sprig_regexFindAll sprig_mustRegexFindAll", "ssi", all_matches},
    {"sprig_regexSplit sprig_mustRegexSplit", "ssi", split_at_matches},
    {"sprig_regexQuoteMeta", "s", quote_for_pattern},
});

}  // namespace

std::span<const Function> regex_functions() {
  return regex_table;
}

}  // namespace berth::tmpl
