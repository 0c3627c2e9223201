#include "cli/shell_aids.hpp"

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "cli/completion.hpp"
#include "cli/local_files.hpp"
#include "cli/manual.hpp"
#include "cli/session.hpp"
#include "cli/shells.hpp"
#include "model/requests.hpp"

namespace berth::cli {
namespace {

constexpr Duration completion_patience = 2s;
constexpr size_t max_start_up_file_bytes = size_t{16} << 20;

Result<int> write_manual(const CommandTable& table, const Arguments& arguments) {
  const std::filesystem::path directory = arguments.positional().front();
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) return invalid("cannot create {}: {}", quote(directory.string()), to_lower(error.message()));
  for (const auto& [name, page] : manual_pages(table)) {
    if (const Status written = create_local_file(directory / name, page); !written) return written.error();
  }
  return exit_success;
}

// An error in the middle of a command line would help nobody, so any failure gives no IDs.
std::vector<Suggestion> suggest_ids(const IdSearch& search, Console& console) {
  const Api api = Session(search.arguments, console).new_connection(completion_patience);
  const SearchRequest request{search.prefix, std::string(search.context)};
  const auto found = decode<SearchReply>(api.put(Target("/v1/search"), to_json(request)));
  std::vector<Suggestion> suggestions;
  if (!found) return suggestions;
  for (const auto& [context, ids] : found->matches) {
    for (const std::string& id : ids) {
      if (single_line(id) == id)
        suggestions.push_back({search.lead + id, search.context == "all" ? context : ""});
    }
  }
  return suggestions;
}

Result<int> print_suggestions(const CommandTable& table, const Arguments& arguments, Console& console) {
  const std::span<const std::string> words = arguments.positional();
  Completion completion = complete_word(table, words.first(words.size() - 1), words.back());
  if (completion.wants_files) return exit_wants_files;
  if (!completion.search.context.empty()) completion.suggestions = suggest_ids(completion.search, console);
  for (const Suggestion& suggestion : completion.suggestions) {
    console.write(Stream::out, fmt::format("{}\t{}\n", suggestion.word, suggestion.description));
  }
  return exit_success;
}

Result<int> print_completion_script(const Arguments& arguments, Console& console) {
  const std::string& name = arguments.positional().front();
  const auto shell = std::ranges::find(known_shells(), name, &Shell::name);
  if (shell == known_shells().end())
    return invalid("there are scripts for bash, fish and zsh, not {}", quote(name));
  console.write(Stream::out, shell->script);
  return exit_success;
}

std::filesystem::path start_up_file(const Shell& shell, const Console& console) {
  std::filesystem::path directory = console.variable(std::string(shell.directory_variable));
  if (directory.empty())
    directory = std::filesystem::path(console.variable("HOME")) / shell.default_directory;
  return directory / shell.file;
}

Result<int> edit_start_up_files(const Arguments& arguments, Console& console,
                                std::string (*edit)(std::string_view text, std::string_view line)) {
  if (console.variable("HOME").empty())
    return invalid("HOME is not set, so there is no start-up file to change");
  Output output(console, arguments);
  bool found_any = false;
  for (const Shell& shell : known_shells()) {
    const std::string path = start_up_file(shell, console);
    const Result<std::string> text = read_local_file(path, max_start_up_file_bytes);
    if (!text && text.error().kind == ErrorKind::not_found) continue;
    if (!text) return text.error();
    found_any = true;
    const std::string edited = edit(*text, shell.loader);
    if (edited != *text) {
      if (const Status replaced = replace_local_file(path, edited); !replaced) return replaced.error();
    }
    output.say(fmt::format("{} {}", edited == *text ? "Nothing to change in" : "Changed", path));
  }
  if (!found_any)
    return not_found("there is no .bashrc, .zshrc or fish/config.fish; create your shell's first");
  return exit_success;
}

}  // namespace

std::vector<Command> shell_aid_commands(const CommandTable& table) {
  return {
      {.name = "completion install",
       .summary = "Turn on completion in your shells",
       .description =
           "Adds one line to those of ~/.bashrc, ~/.zshrc and ~/.config/fish/config.fish that exist. "
           "It takes effect in new shells. The Debian package needs no such line.",
       .examples = {"berth completion install"},
       .action = [](const Arguments& arguments,
                    Console& console) { return edit_start_up_files(arguments, console, with_line); }},
      {.name = "completion uninstall",
       .summary = "Turn off completion in your shells",
       .description = "Removes the lines that \"berth completion install\" added.",
       .examples = {"berth completion uninstall"},
       .action = [](const Arguments& arguments,
                    Console& console) { return edit_start_up_files(arguments, console, without_line); }},
      {.name = "completion script",
       .operands = "<shell>",
       .min_operands = 1,
       .max_operands = 1,
       .summary = "Print a shell's completion script",
       .description =
           "Prints the script for bash, fish or zsh. It completes commands, flags, file names, and "
           "the IDs that the agent knows.",
       .examples = {"berth completion script bash"},
       .action = print_completion_script},
      {.name = "completion suggest",
       .operands = "<word>...",
       .min_operands = 1,
       .max_operands = any_number,
       .summary = "List what may complete a command line",
       .description =
           "For the completion scripts. Takes the words after \"berth\", and prints a line for each "
           "way to finish the last: the word, a tab and a description. Exits with 3 if a file's "
           "name belongs there.",
       .examples = {"berth completion suggest -- job status -ver"},
       .action = [&table](const Arguments& arguments,
                          Console& console) { return print_suggestions(table, arguments, console); }},
      {.name = "manual",
       .operands = "<directory>",
       .min_operands = 1,
       .max_operands = 1,
       .summary = "Write the man pages",
       .description =
           "Writes berth.1, and a page such as berth-job.1 for each group of commands. It makes the "
           "directory if need be, and overwrites nothing.",
       .examples = {"berth manual ~/.local/share/man/man1"},
       .action = [&table](const Arguments& arguments, Console&) { return write_manual(table, arguments); }},
  };
}

}  // namespace berth::cli
