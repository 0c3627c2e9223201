#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/lookup.hpp"
#include "cli/session.hpp"
#include "cli/streams.hpp"

namespace berth::cli {
namespace {

Result<Target> monitor_target(Session& session) {
  const Arguments& arguments = session.arguments();
  Target target = Target("/v1/agent/monitor")
                      .with("log_level", arguments.text("log-level"))
                      .with("server_id", arguments.text("server-id"))
                      .with_flag("log_json", arguments.on("json"));
  if (!arguments.given("node-id")) return target;
  const Result<Fetched<Node>> node = find_node(session.api(), arguments.text("node-id"));
  if (!node) return node.error();
  return target.with("node_id", node->value.id);
}

Result<int> follow_agent_log(Session& session) {
  const Result<Target> target = monitor_target(session);
  if (!target) return target.error();
  FrameReader reader;
  Status decoded;
  const Status streamed = session.api().stream(*target, [&](std::string_view piece) {
    const auto frames = reader.feed(piece);
    if (!frames) decoded = frames.error();
    if (!frames) return false;
    for (const StreamFrame& frame : *frames) {
      if (!frame.data.data.empty()) session.output().say(trim(frame.data.data));
    }
    return !session.output().closed();
  });
  if (!streamed || !decoded) return streamed ? decoded.error() : streamed.error();
  return exit_success;
}

Result<int> print_metrics(Session& session) {
  const std::string format = session.arguments().text("format");
  if (!format.empty() && format != "prometheus") {
    return invalid("the only -format is prometheus, not {}", quote(format));
  }
  const Result<Reply> reply = session.api().get(Target("/v1/metrics").with("format", format));
  if (!reply) return reply.error();
  if (format.empty() && (session.arguments().on("pretty") || session.arguments().on("json"))) {
    session.output().json(reply->body);
  } else {
    session.output().say(trim(reply->body));
  }
  return exit_success;
}

}  // namespace

std::vector<Command> agent_watch_commands() {
  return {
      with_session(
          follow_agent_log,
          {.name = "monitor",
           .summary = "Follow an agent's log",
           .description = "Prints what an agent logs from now on, until it is interrupted. The level may be "
                          "lower than the agent's own log_level, which stays as it is.",
           .flags = {{"log-level", "level", "trace, debug, info, warn or error. Default: info."},
                     {"node-id", "id", "Follow this node, through the server. A prefix will do."},
                     {"server-id", "name", "Follow the server of this name, or \"leader\"."},
                     {"json", "", "Print each line as JSON."},
                     {"log-include-location", "", "Has no effect: Berth's lines name no source file."}},
           .examples = {"berth monitor", "berth monitor -log-level debug -node-id 5f3a"}}),
      with_session(
          print_metrics,
          {.name = "operator metrics",
           .summary = "Print an agent's metrics",
           .description = "Prints the metrics of the agent at -address, as JSON unless -format is given.",
           .flags = {{"format", "name", "With prometheus, the text that Prometheus reads."},
                     {"pretty", "", "Indent the JSON."},
                     json_flag,
                     template_flag},
           .examples = {"berth operator metrics -format prometheus"}}),
  };
}

}  // namespace berth::cli
