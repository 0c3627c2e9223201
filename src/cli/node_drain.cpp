#include <algorithm>
#include <initializer_list>
#include <string>
#include <utility>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/confirm.hpp"
#include "cli/drain_monitor.hpp"
#include "cli/lookup.hpp"
#include "cli/node_choice.hpp"
#include "model/drain_request.hpp"

namespace berth::cli {
namespace {

Status check_flags(const Arguments& arguments) {
  const auto count = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count_if(names, [&](std::string_view name) { return arguments.on(name); });
  };
  if (count({"enable", "disable", "monitor"}) != 1)
    return invalid("give one of -enable, -disable and -monitor");
  const auto deadlines = count({"force", "no-deadline"}) + (arguments.given("deadline") ? 1 : 0);
  if (deadlines > 1) return invalid("give only one of -deadline, -no-deadline and -force");
  if (!arguments.on("enable") && (deadlines > 0 || arguments.on("ignore-system"))) {
    return invalid("-deadline, -no-deadline, -force and -ignore-system need -enable");
  }
  return {};
}

Result<Duration> deadline_of(const Arguments& arguments) {
  if (arguments.on("force")) return forced_drain_deadline;
  if (arguments.on("no-deadline")) return Duration::zero();
  if (!arguments.given("deadline")) return default_drain_deadline;
  Result<Duration> deadline = parse_duration(arguments.text("deadline"));
  if (!deadline) return deadline.error().within("-deadline");
  if (*deadline <= 0s)
    return invalid("-deadline must be positive; for the extremes use -force or -no-deadline");
  return deadline;
}

Result<DrainRequest> request_of(const Arguments& arguments) {
  DrainRequest request;
  const bool enable = arguments.on("enable");
  if (enable) {
    const Result<Duration> deadline = deadline_of(arguments);
    if (!deadline) return deadline.error();
    request.drain_spec = DrainSpec{*deadline, arguments.on("ignore-system")};
  }
  request.mark_eligible = !enable && !arguments.on("keep-ineligible");
  if (arguments.given("m")) request.meta[enable ? "message" : "cancel_message"] = arguments.text("m");
  for (const std::string& pair : arguments.all("meta")) {
    const size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos)
      return invalid("-meta takes key=value, not {}", quote(pair));
    request.meta[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return request;
}

Result<int> change_drain(Session& session, const Node& node, DrainRequest request) {
  // The server replaces the metadata as a whole, and a drain under way keeps what it was given.
  if (node.drain && node.last_drain)
    request.meta.insert(node.last_drain->meta.begin(), node.last_drain->meta.end());
  const auto reply = session.api().put(Target("/v1/node") / node.id / "drain", to_json(request));
  if (!reply) return reply.error();
  session.output().say(
      fmt::format("Node {} drain strategy {}", quote(node.id), request.drain_spec ? "set" : "unset"));
  if (!request.drain_spec || session.arguments().on("detach")) return exit_success;
  return monitor_drain(session, node.id);
}

Result<int> drain(Session& session) {
  const Arguments& arguments = session.arguments();
  if (const Status fitting = check_flags(arguments); !fitting) return fitting.error();
  Result<DrainRequest> request = request_of(arguments);
  if (!request) return request.error();
  const Result<std::string> prefix = node_prefix(session);
  if (!prefix) return prefix.error();
  const auto found = find_node(session.api(), *prefix);
  if (!found) return found.error();
  const Node& node = found->value;

  if (arguments.on("monitor")) {
    if (node.drain) return monitor_drain(session, node.id);
    session.output().say(fmt::format("Node {} is not draining", quote(node.id)));
    return exit_success;
  }
  if (node.id != *prefix && !arguments.on("yes")) {
    const char* verb = request->drain_spec ? "Drain" : "Cancel the drain of";
    const Result<bool> confirmed =
        confirm(session, fmt::format("{} node {} ({})?", verb, quote(node.name), node.id));
    if (!confirmed) return confirmed.error();
    if (!*confirmed) {
      session.output().say("Nothing was changed");
      return exit_success;
    }
  }
  return change_drain(session, node, *std::move(request));
}

Result<int> fence(Session& session) {
  const std::string node = session.operand(0);
  // A script that runs it has given its word already.
  if (!session.arguments().on("yes") && session.console().terminal(Stream::out)) {
    session.output().say("If the machine still runs, a volume may get two writers and be ruined.");
    const Result<bool> confirmed = confirm(session, fmt::format("Is node {} switched off?", quote(node)));
    if (!confirmed) return confirmed.error();
    if (!*confirmed) return invalid("the node was not fenced");
  }
  const auto reply = decode<FenceReply>(session.api().put(Target("/v1/node") / node / "fence", ""));
  if (!reply) return reply.error();
  session.output().say(reply->message);
  return exit_success;
}

Command drain_command() {
  return with_session(
      drain,
      {.name = "node drain",
       .operands = "[node]",
       .max_operands = 1,
       .summary = "Move all work off a node",
       .description = "Makes the node ineligible and moves its services at the pace of their migrate blocks. "
                      "Batch jobs may "
                      "run until the deadline. System jobs stop last, and CSI plugins after their volumes.\n"
                      "The command follows the drain to its end. Interrupting it does not cancel the drain.",
       .flags = {{"enable", "", "Start a drain, or change the one under way."},
                 {"disable", "", "Cancel the drain, and make the node eligible."},
                 {"monitor", "", "Follow the drain under way."},
                 {"deadline", "duration", "When to stop whatever is left. The default is 1h."},
                 {"no-deadline", "", "Wait for as long as it takes."},
                 {"force", "", "Stop everything at once. CSI plugins still wait for their volumes."},
                 {"ignore-system", "", "Leave system jobs running."},
                 {"keep-ineligible", "", "With -disable, leave the node ineligible."},
                 {"detach", "", "Return at once, without following the drain."},
                 {"m", "message", "A note to keep with the drain."},
                 {"meta", "key=value", "Metadata to keep with the drain. May be repeated."},
                 self_flag,
                 {"yes", "", "Do not ask before acting on a node that was named by a prefix."}},
       .examples = {"berth node drain -enable -deadline 10m 8c1d", "berth node drain -disable -self"}});
}

Command fence_command() {
  return with_session(
      fence,
      {.name = "node fence",
       .operands = "<node>",
       .min_operands = 1,
       .max_operands = 1,
       .summary = "Vouch that a node is off, so that its volumes can move",
       .description =
           "A CSI volume that no lease covers stays with a silent node, which may still be writing to it.\n"
           "Switch the machine off, then fence it: its volumes are detached and go to the allocations that "
           "wait for them.\n"
           "The node is given by its name, its ID or a prefix of that. It may have been purged.",
       .flags = {{"yes", "", "At a terminal, do not ask whether the machine is off."}},
       .examples = {"berth node fence worker-3"}});
}

}  // namespace

std::vector<Command> node_drain_commands() {
  return {drain_command(), fence_command()};
}

}  // namespace berth::cli
