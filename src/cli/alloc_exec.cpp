#include <algorithm>

#include "base/random.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/lookup.hpp"
#include "cli/remote_command.hpp"
#include "cli/task_choice.hpp"

namespace berth::cli {
namespace {

constexpr Flag input_flag{"i", "", "Pass standard input on. Default: true; -i=false turns it off."};
constexpr Flag terminal_flag{"t", "",
                             "Give the command a terminal. Default: true if standard input and standard "
                             "output are terminals."};
constexpr Flag escape_flag{"e", "character",
                           "With a terminal, this and a dot at the start of a line close the session. "
                           "Default: ~. \"none\" turns that off."};

Result<RemoteCommand> read_stream_flags(Session& session) {
  const Arguments& arguments = session.arguments();
  const auto tls = session.tls();
  if (!tls) return tls.error();
  RemoteCommand command{.address = session.address(), .tls = *tls, .sends_input = arguments.on("i", true)};
  // A terminal would put carriage returns into output that is piped elsewhere.
  command.terminal = arguments.on("t", command.sends_input && input_terminal() && output_is_terminal());
  if (command.terminal && !command.sends_input) return invalid("-t cannot be used with -i=false");
  if (command.terminal && !input_terminal()) return invalid("-t needs standard input to be a terminal");

  const std::string escape = arguments.text("e", "~");
  if (escape != "none" && escape.size() != 1) {
    return invalid("-e needs one character or \"none\", not {}", quote(escape));
  }
  if (command.terminal && escape != "none") command.escape = escape.front();
  return command;
}

Result<int> run_in(Session& session, RemoteCommand command, const Allocation& alloc, Target target) {
  if (command.terminal) {
    const ExecTerminalSize size = input_terminal().value_or(ExecTerminalSize());
    target = target.with("tty", "true")
                 .with("tty_height", std::to_string(size.height))
                 .with("tty_width", std::to_string(size.width));
  }
  command.request = session.api().in_namespace(alloc.namespace_).request("GET", target);
  Result<int> code = attach(command, session.console());
  if (!code) return code.error().within("allocation " + quote(short_id(alloc.id)));
  return code;
}

Result<int> exec(Session& session) {
  const Result<RemoteCommand> command = read_stream_flags(session);
  if (!command) return command.error();
  const std::vector<std::string>& operands = session.arguments().positional();
  const std::vector<std::string> words(operands.begin() + 1, operands.end());
  if (words.front().starts_with('-')) {
    return invalid("{} stands where the command should; flags go before the allocation",
                   quote(words.front()));
  }
  const Result<Allocation> alloc = choose_allocation(session, session.arguments().text("task"));
  if (!alloc) return alloc.error();
  const Result<std::string> task = choose_task(*alloc, session.arguments().text("task"));
  if (!task) return task.error();
  const Target target = Target("/v1/client/allocation") / alloc->id / "exec";
  return run_in(session, *command, *alloc, target.with("task", *task).with("command", to_json(words)));
}

Result<Allocation> allocation_for_action(Session& session) {
  const Arguments& arguments = session.arguments();
  const auto job = find_job(session.api(), arguments.text("job"));
  if (!job) return job.error();
  const std::string job_id = job->value.id.value_or("");
  const Api api = session.api().in_namespace(job->value.namespace_.value_or(""));

  std::string prefix = arguments.text("alloc");
  if (prefix.empty()) {
    const std::string group = arguments.text("group");
    if (group.empty() && job->value.task_groups.size() > 1) {
      return invalid("job {} has several groups; use -group or -alloc", quote(job_id));
    }
    const auto allocs =
        decode<std::vector<AllocationStub>>(api.get(Target("/v1/job") / job_id / "allocations"));
    if (!allocs) return allocs.error();
    const AllocationStub* best = best_allocation(*allocs, group, arguments.text("task"));
    if (best == nullptr) {
      return not_found("job {} has no allocations{}", quote(job_id),
                       group.empty() ? "" : " of group " + quote(group));
    }
    prefix = best->id;
  }
  auto alloc = find_allocation(api, prefix);
  if (!alloc) return alloc.error();
  if (alloc->value.job_id != job_id) {
    return invalid("allocation {} does not belong to job {}", quote(prefix), quote(job_id));
  }
  return std::move(alloc->value);
}

Result<int> action(Session& session) {
  if (session.arguments().text("job").empty()) return invalid("name the job with -job");
  const Result<RemoteCommand> command = read_stream_flags(session);
  if (!command) return command.error();
  const Result<Allocation> alloc = allocation_for_action(session);
  if (!alloc) return alloc.error();
  const Result<std::string> task = choose_task(*alloc, session.arguments().text("task"));
  if (!task) return task.error();
  const Target target = Target("/v1/job") / alloc->job_id / "action";
  return run_in(session, *command, *alloc,
                target.with("action", session.operand(0)).with("allocID", alloc->id).with("task", *task));
}

Command exec_command() {
  return with_session(
      exec,
      {.name = "alloc exec",
       .operands = "<allocation> <command> [argument]...",
       .min_operands = 2,
       .max_operands = any_number,
       .summary = "Run a command inside a task",
       .description = "Runs a command with a running task's user, environment and view of the machine, "
                      "and exits with its exit code. Flags go before the allocation; all that follows "
                      "belongs to the command.",
       .flags = {{"task", "name", "The task, if the allocation has several."},
                 job_flag,
                 group_flag,
                 input_flag,
                 terminal_flag,
                 escape_flag},
       .examples = {"berth alloc exec 5f3a /bin/sh", "berth alloc exec -job -task db shop psql < a.sql"},
       .flag_order = FlagOrder::before_operands});
}

Command action_command() {
  return with_session(
      action,
      {.name = "job action",
       .operands = "<action>",
       .min_operands = 1,
       .max_operands = 1,
       .summary = "Run one of a task's actions",
       .description = "Runs the command of an action block inside its task, and exits with its exit code.",
       .flags = {{"job", "name", "The job. Required."},
                 {"alloc", "id", "The allocation. Default: the newest, a running one if any."},
                 {"group", "name", "Without -alloc, the group, if the job has several."},
                 {"task", "name", "The task, if the group has several."},
                 input_flag,
                 terminal_flag,
                 escape_flag},
       .examples = {"berth job action -job shop -group db -task postgres vacuum"}});
}

}  // namespace

std::vector<Command> exec_commands() {
  return {exec_command(), action_command()};
}

}  // namespace berth::cli
