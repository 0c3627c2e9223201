#include "cli/run.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <iterator>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/help.hpp"
#include "cli/output.hpp"
#include "cli/shell_aids.hpp"

namespace berth::cli {
namespace {

using Words = std::span<const std::string>;

constexpr int exit_unknown_command = 127;

constexpr std::array<Alias, 13> aliases = {{
    {"-autocomplete-install", "completion install"},
    {"-autocomplete-uninstall", "completion uninstall"},
    {"action", "job action"},
    {"exec", "alloc exec"},
    {"fs", "alloc fs"},
    {"init", "job init"},
    {"inspect", "job inspect"},
    {"logs", "alloc logs"},
    {"plan", "job plan"},
    {"run", "job run"},
    {"start", "job start"},
    {"stop", "job stop"},
    {"validate", "job validate"},
}};

// Nomad still takes these, and shows them in no help.
constexpr std::array<std::string_view, 7> hyphenated_names = {
    "alloc-status",       "eval-status", "node-drain",    "node-status",
    "server-force-leave", "server-join", "server-members"};

// Nomad has these, so they are no slip of the finger.
constexpr std::string_view absent_commands =
    "acl auth-method,acl binding-rule,alloc pause,check,client-config,debug,deployment unblock,eval "
    "delete,license,login,"
    "node identity,node intro,operator autopilot set-config,operator client-state,operator debug,"
    "operator gossip keyring install,operator gossip keyring list,operator gossip keyring remove,"
    "operator gossip keyring use,"
    "operator raft info,operator raft logs,operator raft state,operator raft transfer-leadership,"
    "operator snapshot agent,operator snapshot redact,operator snapshot state,operator utilization,"
    "quota,recommendation,sentinel,setup,windows";

bool asks_for_help(std::string_view word) {
  return word == "-h" || word == "-help" || word == "--help" || word == "--h" || word == "help";
}

std::vector<std::string> expand_short_forms(Words words) {
  std::vector<std::string> expanded(words.begin(), words.end());
  if (expanded.size() > 1 && expanded.front() == "help") {
    expanded.erase(expanded.begin());
    expanded.emplace_back("-h");
  }
  if (!expanded.empty() && std::ranges::count(hyphenated_names, expanded.front()) > 0) {
    const size_t hyphen = expanded.front().find('-');
    expanded.insert(expanded.begin() + 1, expanded.front().substr(hyphen + 1));
    expanded.front().resize(hyphen);
  }
  if (expanded.empty()) return expanded;
  std::string& first = expanded.front();
  if (first == "-v" || first == "-version" || first == "--version") first = "version";
  return expand_alias(aliases, expanded);
}

// What may follow `noun`, or start a command line if that is empty.
std::vector<std::string_view> words_after(std::span<const Command> commands, std::string_view noun) {
  std::vector<std::string_view> next;
  for (const Command& command : commands) {
    const std::vector<std::string_view> parts = split(command.name, ' ');
    if (noun.empty()) next.push_back(parts[0]);
    if (parts.size() > 1 && parts[0] == noun) next.push_back(parts[1]);
  }
  if (noun.empty()) std::ranges::transform(aliases, std::back_inserter(next), &Alias::name);
  return next;
}

Status check_operands(const Command& command, const std::vector<std::string>& operands) {
  if (operands.size() < command.min_operands) return invalid("too few arguments");
  if (operands.size() > command.max_operands) {
    return invalid("unexpected argument {}", quote(operands[command.max_operands]));
  }
  return {};
}

int misuse(const Command& command, const Error& error, Console& console) {
  Output(console, {}).complain(error);
  console.write(Stream::err,
                fmt::format("{}\nRun \"berth {} -h\" for help.\n", usage_line(command), command.name));
  return command.exit_on_error;
}

int invoke(const Command& command, Words words, Console& console) {
  const auto arguments = Arguments::parse(all_flags(command), words, command.flag_order);
  if (!arguments) return misuse(command, arguments.error(), console);
  if (arguments->wants_help()) {
    Output(console, {}).say(command_help(command));
    return exit_success;
  }
  if (const Status counted = check_operands(command, arguments->positional()); !counted) {
    return misuse(command, counted.error(), console);
  }
  const Result<int> code = command.action(*arguments, console);
  if (code) return *code;
  Output(console, *arguments).complain(code.error());
  return command.exit_on_error;
}

// For words that name no command.
int guide(std::span<const Command> commands, Words words, Console& console) {
  Output output(console, {});
  for (const std::string_view absent : split(absent_commands, ',')) {
    if (words_that_spell(absent, words) == 0) continue;
    output.complain(invalid("Berth does not have Nomad's \"{}\" command yet", absent));
    return exit_failure;
  }
  const bool has_noun = !words.empty() && !words[0].empty() && !words_after(commands, words[0]).empty();
  const std::string noun = has_noun ? words[0] : "";
  Words rest = words.subspan(has_noun ? 1 : 0);
  // A word between the noun and the verb, as in "volume claim", is no mistake by itself.
  if (has_noun && !rest.empty() && std::ranges::count(words_after(commands, noun), rest[0]) > 0) {
    rest = rest.subspan(1);
  }
  if (!rest.empty() && asks_for_help(rest[0])) {
    output.say(overview(commands, noun, aliases));
    return exit_success;
  }
  const std::string parent = has_noun ? "berth " + noun : "berth";
  if (rest.empty()) {
    console.write(Stream::err, overview(commands, noun, aliases) + "\n");
  } else if (rest[0].starts_with('-')) {
    output.complain(invalid("flags go after the command's name; \"{} -h\" lists the commands", parent));
  } else {
    std::string hint = did_you_mean(rest[0], words_after(commands, noun));
    if (hint.empty()) hint = fmt::format("\"{} -h\" lists the commands", parent);
    output.complain(invalid("{} has no command {}; {}", parent, quote(rest[0]), hint));
  }
  return has_noun ? exit_failure : exit_unknown_command;
}

}  // namespace

std::vector<Command> built_in_commands() {
  std::vector<Command> commands;
  for (const auto group :
       {alloc_commands,      alloc_file_commands, deployment_commands,    eval_commands,
        exec_commands,       job_commands,        job_history_commands,   job_init_commands,
        job_launch_commands, job_plan_commands,   job_restart_commands,   job_rollout_commands,
        job_submit_commands, namespace_commands,  node_commands,          node_drain_commands,
        node_meta_commands,  node_pool_commands,  plugin_commands,        raw_request_commands,
        server_commands,     scaling_commands,    scheduler_commands,     service_commands,
        snapshot_commands,   status_commands,     system_commands,        volume_commands,
        keyring_commands,    variable_commands,   variable_lock_commands, agent_watch_commands,
        tls_commands,        acl_policy_commands, acl_role_commands,      acl_token_commands,
        backup_commands,     agent_info_commands, format_commands,        import_commands,
        ui_commands,         why_commands}) {
    std::ranges::move(group(), std::back_inserter(commands));
  }
  return commands;
}

int dispatch(std::span<const Command> commands, std::span<const std::string> words, Console& console) {
  const std::vector<std::string> expanded = expand_short_forms(words);
  for (const Command& command : commands) {
    const size_t length = words_that_spell(command.name, expanded);
    if (length > 0) return invoke(command, Words(expanded).subspan(length), console);
  }
  return guide(commands, expanded, console);
}

int run(int argc, const char* const* argv, std::vector<Command> extra) {
  std::signal(SIGPIPE, SIG_IGN);
  std::vector<Command> commands = built_in_commands();
  std::ranges::move(extra, std::back_inserter(commands));
  CommandTable table;
  std::ranges::move(shell_aid_commands(table), std::back_inserter(commands));
  table = {commands, aliases};
  const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);

  SystemConsole console;
  const int code = dispatch(commands, words, console);
  if (console.output_fault().empty()) return code;
  Output(console, {}).complain(failure("cannot write to standard output: {}", console.output_fault()));
  return exit_failure;
}

}  // namespace berth::cli
