#include "why/words.hpp"

#include <algorithm>

#include "base/random.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "model/namespace.hpp"

namespace berth::why {

std::string roughly(Duration length) {
  length = std::clamp<Duration>(length, 1s, 24h * 365 * 100);
  std::string text = length < 10min ? format_duration(std::chrono::round<std::chrono::seconds>(length))
                                    : format_duration(std::chrono::round<std::chrono::minutes>(length));
  if (text.ends_with("m0s")) text.resize(text.size() - 2);
  if (text.ends_with("h0m")) text.resize(text.size() - 2);
  return text;
}

std::string due(Timestamp time, Timestamp now) {
  return time > now ? "in " + roughly(time - now) : "now";
}

std::string capitalized(std::string text) {
  return text.replace(0, 1, to_upper(text.substr(0, 1)));
}

std::string mention(const Allocation& alloc) {
  return fmt::format("allocation {} on node {}", short_id(alloc.id), quote(alloc.node_name));
}

std::string command(std::string_view words, std::string_view namespace_,
                    std::initializer_list<std::string> operands) {
  std::string line = fmt::format("berth {}", words);
  if (!namespace_.empty() && namespace_ != default_namespace)
    line += " -namespace=" + shell_word(std::string(namespace_));
  if (std::ranges::any_of(operands, [](const std::string& word) { return word.starts_with('-'); }))
    line += " --";
  for (const std::string& operand : operands) {
    line += " " + shell_word(operand);
  }
  return line;
}

}  // namespace berth::why
