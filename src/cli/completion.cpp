#include "cli/completion.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"

namespace berth::cli {
namespace {

// By what the help calls an operand or a flag's value.
struct SearchedKind {
  std::string_view placeholder;
  std::string_view context;
};

constexpr auto searched_kinds = std::to_array<SearchedKind>({{"allocation", "allocs"},
                                                             {"deployment", "deployment"},
                                                             {"evaluation", "evals"},
                                                             {"job", "jobs"},
                                                             {"namespace", "namespaces"},
                                                             {"node", "nodes"},
                                                             {"node-id", "nodes"},
                                                             {"plugin", "plugins"},
                                                             {"pool", "node_pools"},
                                                             {"volume", "volumes"}});

std::string_view search_context_of(std::string_view placeholder) {
  const auto* kind = std::ranges::find(searched_kinds, placeholder, &SearchedKind::placeholder);
  return kind == searched_kinds.end() ? "" : kind->context;
}

bool stands_for_files(std::string_view placeholder) {
  return placeholder.find("file") != std::string_view::npos || placeholder == "path" ||
         placeholder == "directory";
}

// "count" for the third of "<job> [group] <count>", and "" past the end unless the last one repeats.
std::string_view placeholder_at(std::string_view operands, size_t position) {
  std::string_view placeholder;
  for (size_t seen = 0; seen <= position; ++seen) {
    const size_t open = operands.find_first_of("<[");
    const size_t close = operands.find_first_of(">]");
    if (close == std::string_view::npos) return operands.ends_with("...") ? placeholder : "";
    placeholder = operands.substr(open + 1, close - open - 1);
    operands.remove_prefix(close + 1);
  }
  return placeholder;
}

Completion complete_name(const CommandTable& table, std::span<const std::string> typed,
                         std::string_view begun) {
  const std::string before = typed.empty() ? "" : join(typed, " ") + " ";
  std::map<std::string_view, std::string_view> summaries;
  for (const Command& command : table.commands) {
    if (!command.name.starts_with(before)) continue;
    const std::vector<std::string_view> rest = split(command.name.substr(before.size()), ' ');
    summaries.emplace(rest.front(), rest.size() == 1 ? command.summary : "");
  }
  for (const Alias& alias : table.aliases) {
    if (typed.empty() && alias.name.starts_with('-') == begun.starts_with('-')) {
      summaries.emplace(alias.name, alias.command);
    }
  }
  Completion completion;
  for (const auto& [word, summary] : summaries) {
    if (word.starts_with(begun)) completion.suggestions.push_back({std::string(word), std::string(summary)});
  }
  return completion;
}

Completion complete_flag(std::span<const Flag> flags, std::string_view begun) {
  const std::string_view dashes = begun.starts_with("--") ? "--" : "-";
  Completion completion;
  for (const Flag& flag : flags) {
    std::string word = fmt::format("{}{}", dashes, flag.name);
    if (flag.help.empty() || !flag.refusal.empty() || !word.starts_with(begun)) continue;
    std::string_view sentence = flag.help.substr(0, flag.help.find(". "));
    if (sentence.ends_with('.')) sentence.remove_suffix(1);
    completion.suggestions.push_back({std::move(word), std::string(sentence)});
  }
  return completion;
}

// The flag that a word such as "--name" or "-name=" names, if that takes a value.
const Flag* flag_with_value(std::span<const Flag> flags, std::string_view word) {
  if (!word.starts_with('-')) return nullptr;
  word.remove_prefix(word.starts_with("--") ? 2 : 1);
  const auto flag = std::ranges::find(flags, word.substr(0, word.find('=')), &Flag::name);
  return flag == flags.end() || flag->value.empty() ? nullptr : &*flag;
}

Completion complete_value(const Flag& flag, IdSearch search) {
  search.context = search_context_of(flag.name);
  if (search.context.empty()) search.context = search_context_of(flag.value);
  return {.search = std::move(search), .wants_files = stands_for_files(flag.value)};
}

Completion complete_operand(const Command& command, IdSearch search) {
  const size_t position = search.arguments.positional().size();
  std::string_view placeholder = placeholder_at(command.operands, position);
  if (placeholder == "allocation" && search.arguments.on("job")) placeholder = "job";
  if (placeholder == "path" && command.name.starts_with("var ")) {
    search.context = "vars";
  } else if (placeholder == "id" && position == 0) {
    search.context = "all";
  } else {
    search.context = search_context_of(placeholder);
  }
  const bool wants_files = search.context.empty() && stands_for_files(placeholder);
  return {.search = std::move(search), .wants_files = wants_files};
}

Completion complete_arguments(const Command& command, std::span<const std::string> typed,
                              std::string_view begun) {
  const std::vector<Flag> flags = all_flags(command);
  Result<Arguments> arguments = Arguments::parse(flags, typed, command.flag_order);
  if (!arguments) {
    // Either the last flag waits for its value, or the line is wrong already.
    const Flag* waiting = flag_with_value(flags, typed.back());
    arguments = Arguments::parse(flags, typed.first(typed.size() - 1), command.flag_order);
    if (!arguments || waiting == nullptr) return {};
    return complete_value(*waiting, {.prefix = std::string(begun), .arguments = *arguments});
  }

  const bool past_flags =
      std::ranges::count(typed, "--") > 0 ||
      (command.flag_order == FlagOrder::before_operands && !arguments->positional().empty());
  if (past_flags || !begun.starts_with('-')) {
    return complete_operand(command, {.prefix = std::string(begun), .arguments = *arguments});
  }
  const size_t equals = begun.find('=');
  if (equals == std::string_view::npos) return complete_flag(flags, begun);
  const Flag* flag = flag_with_value(flags, begun);
  if (flag == nullptr) return {};
  return complete_value(*flag, {.prefix = std::string(begun.substr(equals + 1)),
                                .lead = std::string(begun.substr(0, equals + 1)),
                                .arguments = *arguments});
}

}  // namespace

Completion complete_word(const CommandTable& table, std::span<const std::string> typed,
                         std::string_view begun) {
  if (!typed.empty() && typed.front() == "help") return complete_name(table, typed.subspan(1), begun);
  const std::vector<std::string> words = expand_alias(table.aliases, typed);
  for (const Command& command : table.commands) {
    const size_t length = words_that_spell(command.name, words);
    if (length > 0) return complete_arguments(command, std::span(words).subspan(length), begun);
  }
  return complete_name(table, words, begun);
}

}  // namespace berth::cli
