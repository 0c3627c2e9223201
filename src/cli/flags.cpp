#include "cli/flags.hpp"

#include <algorithm>

#include "base/suggest.hpp"
#include "base/text.hpp"

namespace berth::cli {
namespace {

struct WrittenFlag {
  std::string_view name;
  std::optional<std::string_view> value;
};

WrittenFlag split_flag(std::string_view word) {
  word.remove_prefix(word.starts_with("--") ? 2 : 1);
  const size_t equals = word.find('=');
  if (equals == std::string_view::npos) return {.name = word};
  return {.name = word.substr(0, equals), .value = word.substr(equals + 1)};
}

Error unknown_flag(std::span<const Flag> flags, std::string_view name) {
  std::vector<std::string> known;
  for (const Flag& flag : flags) {
    known.push_back(fmt::format("-{}", flag.name));
  }
  const std::string written = fmt::format("-{}", name);
  const std::string hint = did_you_mean(written, known);
  return invalid("unknown flag {}{}{}", quote(written), hint.empty() ? "" : "; ", hint);
}

// Takes the value from `rest` if the flag needs one and has none attached.
Result<std::string> value_of(const Flag& flag, const WrittenFlag& written,
                             std::span<const std::string>& rest) {
  if (flag.value.empty()) {
    const std::optional<bool> on = parse_bool(written.value.value_or("true"));
    if (!on)
      return invalid("-{} is a switch: it can be true or false, not {}", flag.name, quote(*written.value));
    return *on ? "true" : "false";
  }
  if (written.value) return std::string(*written.value);
  if (rest.empty()) return invalid("-{0} needs a value, as in -{0}=<{1}>", flag.name, flag.value);
  const std::string& next = rest.front();
  rest = rest.subspan(1);
  return next;
}

}  // namespace

Result<Arguments> Arguments::parse(std::span<const Flag> flags, std::span<const std::string> words,
                                   FlagOrder order) {
  Arguments parsed;
  while (!words.empty()) {
    const std::string& word = words.front();
    words = words.subspan(1);
    if (word == "--") break;
    if (word.size() < 2 || word.front() != '-') {
      parsed.positional_.push_back(word);
      if (order == FlagOrder::anywhere) continue;
      if (!words.empty() && words.front() == "--") words = words.subspan(1);
      break;
    }
    const WrittenFlag written = split_flag(word);
    if (written.name == "h" || written.name == "help") {
      parsed.wants_help_ = true;
      return parsed;
    }
    const auto flag = std::ranges::find(flags, written.name, &Flag::name);
    if (flag == flags.end()) return unknown_flag(flags, written.name);
    auto value = value_of(*flag, written, words);
    if (!value) return value.error();
    const bool turned_off = flag->value.empty() ? *value == "false" : value->empty();
    if (!flag->refusal.empty() && !turned_off) {
      return invalid("-{} cannot be used: {}", flag->name, flag->refusal);
    }
    parsed.values_.emplace_back(flag->name, *std::move(value));
  }
  parsed.positional_.insert(parsed.positional_.end(), words.begin(), words.end());
  return parsed;
}

bool Arguments::given(std::string_view name) const {
  return !all(name).empty();
}

bool Arguments::on(std::string_view name, bool otherwise) const {
  return given(name) ? text(name) == "true" : otherwise;
}

std::string Arguments::text(std::string_view name, std::string_view otherwise) const {
  const std::vector<std::string> values = all(name);
  return values.empty() ? std::string(otherwise) : values.back();
}

std::vector<std::string> Arguments::all(std::string_view name) const {
  std::vector<std::string> found;
  for (const auto& [flag, value] : values_) {
    if (flag == name) found.push_back(value);
  }
  return found;
}

Result<std::optional<int64_t>> Arguments::integer(std::string_view name, int64_t lowest) const {
  if (!given(name)) return std::nullopt;
  const std::optional<int64_t> number = parse_integer(text(name));
  if (!number || *number < lowest) {
    return invalid("-{} needs a whole number from {} up, not {}", name, lowest, quote(text(name)));
  }
  return number;
}

}  // namespace berth::cli
