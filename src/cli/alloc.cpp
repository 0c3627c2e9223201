#include "base/random.hpp"
#include "base/text.hpp"
#include "cli/alloc_checks.hpp"
#include "cli/alloc_view.hpp"
#include "cli/commands.hpp"
#include "cli/csi_volume.hpp"
#include "cli/listing.hpp"
#include "cli/lookup.hpp"
#include "cli/monitor.hpp"
#include "cli/show.hpp"
#include "cli/task_choice.hpp"
#include "cli/usage.hpp"
#include "model/requests.hpp"

namespace berth::cli {
namespace {

Result<int> alloc_status(Session& session) {
  if (!session.arguments().positional().empty()) return show_allocation(session, session.operand(0));
  if (!session.arguments().on("json")) return invalid("name an allocation, or use -json to list them all");
  return print_table<AllocationStub>(session, Target("/v1/allocations"), Order::newest_first, "",
                                     allocation_table);
}

Result<int> stop_allocation(Session& session) {
  const auto found = find_allocation(session.api(), session.operand(0));
  if (!found) return found.error();
  const Allocation& alloc = found->value;
  const Api api = session.api().in_namespace(alloc.namespace_);
  const Target target = (Target("/v1/allocation") / alloc.id / "stop")
                            .with_flag("no_shutdown_delay", session.arguments().on("no-shutdown-delay"));
  const auto reply = decode<AllocStopReply>(api.put(target, ""));
  if (!reply) return reply.error().within("cannot stop allocation " + quote(short_id(alloc.id)));
  return monitor_unless_detached(session, api, reply->eval_id, Follow::evaluation);
}

// Asks the allocation's node to `verb` the named task, or all of them.
Result<int> act_on_tasks(Session& session, std::string_view verb, std::string body) {
  const auto found = find_allocation(session.api(), session.operand(0));
  if (!found) return found.error();
  const Allocation& alloc = found->value;
  if (const std::string task = named_task(session); !task.empty()) {
    if (const Status known = check_task(alloc, task); !known) return known.error();
  }
  const auto reply = session.new_connection(long_patience)
                         .in_namespace(alloc.namespace_)
                         .put(Target("/v1/client/allocation") / alloc.id / verb, std::move(body));
  if (!reply)
    return reply.error().within(
        fmt::format("cannot {} allocation {}", verb, quote(session.view().id(alloc.id))));
  return exit_success;
}

Result<int> restart_allocation(Session& session) {
  const AllocRestartRequest request{.task_name = named_task(session),
                                    .all_tasks = session.arguments().on("all-tasks")};
  if (request.all_tasks && !request.task_name.empty())
    return invalid("-all-tasks cannot be used with a task's name");
  return act_on_tasks(session, "restart", to_json(request));
}

Result<int> send_signal(Session& session) {
  const AllocSignalRequest request{.task = named_task(session),
                                   .signal = session.arguments().text("s", "SIGKILL")};
  if (request.signal.empty()) return invalid("-s needs a signal's name, such as SIGHUP");
  return act_on_tasks(session, "signal", to_json(request));
}

Command alloc_status_command() {
  return with_session(
      alloc_status,
      {.name = "alloc status",
       .operands = "[allocation]",
       .max_operands = 1,
       .summary = "Show an allocation and its tasks",
       .description = "Shows where an allocation runs, its addresses, and each task's state, resources and "
                      "recent events. This is the place to look when a task will not start.",
       .flags = {{"short", "", "Show only each task's state and last event."},
                 verbose_flag,
                 {"json", "", "Print the allocation as JSON. With none named, list them all."},
                 template_flag,
                 stats_flag,
                 ui_flag},
       .examples = {"berth alloc status 5f3a"}});
}

Command alloc_stop_command() {
  return with_session(
      stop_allocation,
      {.name = "alloc stop",
       .operands = "<allocation>",
       .min_operands = 1,
       .max_operands = 1,
       .summary = "Stop an allocation and have it replaced",
       .description = "Stops one allocation. The scheduler places another if the job needs it.",
       .flags = {detach_flag, no_shutdown_delay_flag, verbose_flag},
       .examples = {"berth alloc stop 5f3a"}});
}

Command restart_command() {
  return with_session(
      restart_allocation,
      {.name = "alloc restart",
       .operands = "<allocation> [task]",
       .min_operands = 1,
       .max_operands = 2,
       .summary = "Restart tasks where they are",
       .description = "Restarts one task, or every running task of the allocation, on the same node and "
                      "with the same files.",
       .flags = {{"task", "name", "The task to restart, in place of the second argument."},
                 {"all-tasks", "", "Also run again the tasks that have finished, such as prestart ones."},
                 verbose_flag},
       .examples = {"berth alloc restart 5f3a", "berth alloc restart 5f3a proxy"}});
}

Command signal_command() {
  return with_session(
      send_signal, {.name = "alloc signal",
                    .operands = "<allocation> [task]",
                    .min_operands = 1,
                    .max_operands = 2,
                    .summary = "Send a signal to tasks",
                    .description = "Sends a signal to one task, or to every running task of the allocation.",
                    .flags = {{"s", "signal", "The signal. Default: SIGKILL."},
                              {"task", "name", "The task to signal, in place of the second argument."},
                              verbose_flag},
                    .examples = {"berth alloc signal -s SIGHUP 5f3a proxy"}});
}

}  // namespace

Result<int> show_allocation(Session& session, const std::string& prefix) {
  const auto alloc = find_allocation(session.api(), prefix);
  if (!alloc) return alloc.error();
  if (session.arguments().on("json")) {
    session.output().json(alloc->json);
  } else if (session.arguments().on("short")) {
    session.output().show(short_allocation_report(alloc->value, session.view()));
  } else {
    Report report = allocation_report(alloc->value, session.view(), fetch_usage(session, alloc->value));
    if (auto checks = checks_of(session, alloc->value)) report.insert(report.begin() + 1, *std::move(checks));
    if (auto volumes = csi_volumes_of(session, alloc->value))
      report.insert(report.begin() + 1, *std::move(volumes));
    session.output().show(report);
  }
  return exit_success;
}

std::vector<Command> alloc_commands() {
  return {alloc_status_command(), alloc_checks_command(), alloc_stop_command(), restart_command(),
          signal_command()};
}

}  // namespace berth::cli
