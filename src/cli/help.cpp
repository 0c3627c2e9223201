#include "cli/help.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/layout.hpp"

namespace berth::cli {
namespace {

constexpr size_t page_width = 80;

std::string flag_list(std::span<const Flag> flags) {
  std::vector<std::string> entries;
  std::vector<std::string> refused;
  for (const Flag& flag : flags) {
    if (!flag.refusal.empty()) {
      refused.push_back(fmt::format("-{}", flag.name));
    } else if (!flag.help.empty()) {
      entries.push_back(fmt::format("  {}\n{}", flag_usage(flag), wrap(flag.help, 6, page_width)));
    }
  }
  if (!refused.empty()) entries.push_back(wrap("Not available yet: " + join(refused, ", "), 2, page_width));
  return join(entries, "\n");
}

std::string indented(const std::string& text) {
  return "  " + replace_all(text, "\n", "\n  ");
}

}  // namespace

std::string synopsis(const Command& command) {
  const bool has_flags = !command.flags.empty() || !command.general_flags.empty();
  return fmt::format("berth {}{}{}{}", command.name, has_flags ? " [options]" : "",
                     command.operands.empty() ? "" : " ", command.operands);
}

std::string flag_usage(const Flag& flag) {
  return flag.value.empty() ? fmt::format("-{}", flag.name) : fmt::format("-{}=<{}>", flag.name, flag.value);
}

std::string usage_line(const Command& command) {
  return "Usage: " + synopsis(command);
}

std::string command_help(const Command& command) {
  Report report = {{.body = usage_line(command)}};
  for (const std::string_view paragraph : split(command.description, '\n')) {
    if (!paragraph.empty()) report.push_back({.body = wrap(paragraph, 2, page_width)});
  }
  if (std::string own = flag_list(command.flags); !own.empty())
    report.push_back({"Options:", std::move(own)});
  if (!command.general_flags.empty())
    report.push_back({"General options:", flag_list(command.general_flags)});
  if (!command.examples.empty()) report.push_back({"Examples:", indented(join(command.examples, "\n"))});
  return to_text(report);
}

std::string overview(std::span<const Command> commands, std::string_view noun,
                     std::span<const Alias> aliases) {
  const std::string prefix = noun.empty() ? "" : fmt::format("{} ", noun);
  std::vector<Row> rows;
  for (const Command& command : commands) {
    if (!command.name.starts_with(prefix)) continue;
    rows.push_back({std::string(command.name.substr(prefix.size())), std::string(command.summary)});
  }
  std::ranges::sort(rows);
  Report report = {{.body = fmt::format("Usage: berth {}<command> [options] [arguments]", prefix)},
                   {"Commands:", indented(table(rows))}};
  if (noun.empty()) {
    std::vector<Row> short_names;
    for (const Alias& alias : aliases) {
      short_names.push_back({std::string(alias.name), std::string(alias.command)});
    }
    report.push_back({"Short forms:", indented(table(short_names))});
  }
  report.push_back({.body = fmt::format("Run \"berth {}<command> -h\" for a command's options.", prefix)});
  return to_text(report);
}

}  // namespace berth::cli
