#include "cli/manual.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/help.hpp"

namespace berth::cli {
namespace {

using Chapter = std::vector<const Command*>;

constexpr std::string_view manual_introduction = R"(.SH SYNOPSIS
.B berth
.I command
.RI [ options ]
.RI [ arguments ]
.SH DESCRIPTION
Berth schedules programs, containers and virtual machines on a cluster, and moves their volumes with them.
It takes the job files, HTTP API and commands of HashiCorp Nomad.
.PP
.B berth agent
runs a server or a client.
Most other commands talk to an agent.
)";

constexpr std::string_view manual_conclusion = R"(.SH EXIT STATUS
0 for success, 1 for an error, 2 if an allocation could not be placed, and 127 for an unknown command,
unless the command's page says otherwise.
.SH FILES
.TP
.I /etc/berth.d
The configuration of the agent that systemd runs.
.TP
.I berth\-shim
The program that looks after each task.
It must be in the same directory as
.BR berth .
.TP
.I share/berth
Under the prefix of the installation: an example of that configuration, and of jobs.
.TP
.I share/doc/berth
The whole manual, which starts at README.md.
)";

// One line of text, which roff must neither obey nor make typographic: people paste from it.
std::string roff(std::string_view text) {
  static const std::map<char, std::string_view> escapes = {{'\\', "\\e"},  {'-', "\\-"},  {'\'', "\\(aq"},
                                                           {'"', "\\(dq"}, {'\n', " "},   {'`', "\\(ga"},
                                                           {'~', "\\(ti"}, {'^', "\\(ha"}};
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) {
    const auto escape = escapes.find(letter);
    escaped += escape == escapes.end() ? std::string_view(&letter, 1) : escape->second;
  }
  return escaped;
}

std::string roff_heading(std::string_view name, std::string_view summary) {
  return fmt::format(".TH {} 1 \"\" \"Berth {}\" \"Berth Manual\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n",
                     roff(to_upper(name)), berth_version(), roff(name), roff(summary));
}

std::string roff_entry(std::string_view term, std::string_view text) {
  return fmt::format(".TP\n.B {}\n{}\n", roff(term), roff(text));
}

std::string roff_flags(std::span<const Flag> flags) {
  std::string text;
  for (const Flag& flag : flags) {
    if (!flag.help.empty() && flag.refusal.empty()) text += roff_entry(flag_usage(flag), flag.help);
  }
  return text;
}

std::string roff_command(const Command& command) {
  std::string text = fmt::format(".SH {}\n.B {}\n", roff(to_upper(command.name)), roff(synopsis(command)));
  for (const std::string_view paragraph : split(command.description, '\n')) {
    if (!paragraph.empty()) text += fmt::format(".PP\n{}\n", roff(paragraph));
  }
  text += roff_flags(command.flags);
  if (!command.general_flags.empty()) text += ".PP\nIt takes the general options of\n.BR berth (1).\n";
  if (command.examples.empty()) return text;
  text += ".PP\nExamples:\n.RS 4\n";
  for (const std::string_view example : command.examples) {
    text += fmt::format("{}\n.br\n", roff(example));
  }
  text.resize(text.size() - std::string_view(".br\n").size());
  return text + ".RE\n";
}

std::string chapter_page(std::string_view noun, const Chapter& chapter) {
  const std::string summary =
      chapter.size() == 1 ? std::string(chapter.front()->summary) : fmt::format("Berth's {} commands", noun);
  std::string text = roff_heading(fmt::format("berth-{}", noun), summary);
  for (const Command* command : chapter) {
    text += roff_command(*command);
  }
  return text + ".SH SEE ALSO\n.BR berth (1)\n";
}

std::string front_page(const std::map<std::string_view, Chapter>& chapters, const CommandTable& table) {
  std::string text = roff_heading("berth", "run workloads on a cluster");
  text += manual_introduction;
  text += ".SH COMMANDS\n";
  for (const auto& [noun, chapter] : chapters) {
    text += fmt::format(".SS berth\\-{}(1)\n", roff(noun));
    for (const Command* command : chapter) {
      text += roff_entry(command->name, command->summary);
    }
  }
  text += ".SH SHORT FORMS\n";
  for (const Alias& alias : table.aliases) {
    text += roff_entry(alias.name, alias.command);
  }
  const auto with_general = std::ranges::find_if(
      table.commands, [](const Command& command) { return !command.general_flags.empty(); });
  if (with_general != table.commands.end()) {
    text += ".SH GENERAL OPTIONS\n" + roff_flags(with_general->general_flags);
  }
  text += manual_conclusion;
  return text;
}

}  // namespace

std::map<std::string, std::string> manual_pages(const CommandTable& table) {
  std::map<std::string_view, Chapter> chapters;
  for (const Command& command : table.commands) {
    chapters[command.name.substr(0, command.name.find(' '))].push_back(&command);
  }
  std::map<std::string, std::string> pages;
  for (auto& [noun, chapter] : chapters) {
    std::ranges::sort(chapter, {}, &Command::name);
    pages[fmt::format("berth-{}.1", noun)] = chapter_page(noun, chapter);
  }
  pages["berth.1"] = front_page(chapters, table);
  return pages;
}

}  // namespace berth::cli
