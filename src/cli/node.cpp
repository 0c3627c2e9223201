#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/csi_volume.hpp"
#include "cli/listing.hpp"
#include "cli/lookup.hpp"
#include "cli/node_choice.hpp"
#include "cli/node_view.hpp"
#include "cli/show.hpp"
#include "cli/usage.hpp"
#include "model/requests.hpp"

namespace berth::cli {
namespace {

Result<std::map<std::string, int>> count_running(const Api& api) {
  const auto allocs =
      decode<std::vector<AllocationStub>>(api.in_namespace(std::string(all_namespaces))
                                              .get(Target("/v1/allocations").with("task_states", "false")));
  if (!allocs) return allocs.error();
  std::map<std::string, int> counts;
  for (const AllocationStub& alloc : *allocs) {
    if (alloc.client_status == ClientStatus::running) ++counts[alloc.node_id];
  }
  return counts;
}

std::string node_ids(std::span<const NodeStub> nodes, const View& /*view*/) {
  std::string ids;
  for (const NodeStub& node : nodes) {
    ids += single_line(node.id) + "\n";
  }
  return ids;
}

Result<int> list_nodes(Session& session) {
  const Arguments& arguments = session.arguments();
  const Target list = Target("/v1/nodes").with_flag("os", arguments.on("os"));
  if (arguments.on("quiet")) {
    if (arguments.on("json")) return invalid("-quiet and -json cannot be used together");
    return print_table<NodeStub>(session, list, Order::newest_first, "", node_ids);
  }
  NodeColumns columns{.os = arguments.on("os")};
  if (arguments.on("allocs")) {
    auto counts = count_running(session.api());
    if (!counts) return counts.error();
    columns.running_allocs = *std::move(counts);
  }
  const auto to_table = [&](std::span<const NodeStub> nodes, const View& view) {
    return node_table(nodes, view, columns);
  };
  return print_table<NodeStub>(session, list, Order::newest_first, "No nodes registered", to_table);
}

Result<int> node_status(Session& session) {
  if (!names_a_node(session)) return list_nodes(session);
  if (const Status fitting = refuse_list_flags(session.arguments()); !fitting) return fitting.error();
  const Result<std::string> prefix = node_prefix(session);
  if (!prefix) return prefix.error();
  return show_node(session, *prefix);
}

Report whole_report(Session& session, const Node& node, const std::vector<Allocation>& allocs) {
  Report report = node_report(node, allocs, session.view(), fetch_usage(session, node, allocs));
  if (!session.view().verbose) return report;
  if (auto volumes = csi_volumes_of(session, node)) report.insert(report.begin() + 1, *std::move(volumes));
  return report;
}

Result<int> set_eligibility(Session& session) {
  const bool enable = session.arguments().on("enable");
  if (enable == session.arguments().on("disable")) return invalid("give either -enable or -disable");
  const Result<std::string> prefix = node_prefix(session);
  if (!prefix) return prefix.error();
  const auto node = find_node(session.api(), *prefix);
  if (!node) return node.error();

  const Eligibility wanted = enable ? Eligibility::eligible : Eligibility::ineligible;
  const std::string& id = node->value.id;
  const auto reply =
      session.api().put(Target("/v1/node") / id / "eligibility", to_json(EligibilityRequest{wanted}));
  if (!reply) return reply.error();
  session.output().say(fmt::format("Node {} is now {} for scheduling", quote(id), to_string(wanted)));
  return exit_success;
}

Command node_status_command() {
  return with_session(
      node_status,
      {.name = "node status",
       .operands = "[node]",
       .max_operands = 1,
       .summary = "List nodes, or show one",
       .description =
           "Lists the nodes. Given an ID or its prefix, shows that node's drivers, events, resources and "
           "allocations; -verbose adds the attributes that constraints can test.",
       .flags = {self_flag,
                 {"short", "", "Leave out the node's events and resources."},
                 {"allocs", "", "In the list, count each node's running allocations."},
                 {"os", "", "In the list, name each node's operating system."},
                 {"quiet", "", "Print only whole IDs."},
                 filter_flag,
                 per_page_flag,
                 page_token_flag,
                 verbose_flag,
                 json_flag,
                 template_flag,
                 stats_flag,
                 ui_flag},
       .examples = {"berth node status", "berth node status -self -verbose",
                    "berth node status -filter 'Status == \"down\"'"}});
}

Command eligibility_command() {
  return with_session(
      set_eligibility,
      {.name = "node eligibility",
       .operands = "[node]",
       .max_operands = 1,
       .summary = "Allow or forbid new work on a node",
       .description = "An ineligible node gets no new allocations. Those that it has go on running.",
       .flags = {{"enable", "", "Allow new allocations."},
                 {"disable", "", "Forbid new allocations."},
                 self_flag,
                 {"yes", "", "Has no effect: nothing is asked."}},
       .examples = {"berth node eligibility -disable 8c1d", "berth node eligibility -enable -self"}});
}

}  // namespace

Result<int> show_node(Session& session, const std::string& prefix) {
  const auto node = find_node(session.api(), prefix);
  if (!node) return node.error();
  Output& output = session.output();
  if (session.arguments().on("json")) {
    output.json(node->json);
  } else if (session.arguments().on("quiet")) {
    output.say(node->value.id);
  } else {
    const auto allocs =
        fetch_newest_first<Allocation>(session.api(), Target("/v1/node") / node->value.id / "allocations");
    if (!allocs) return allocs.error();
    output.show(session.arguments().on("short") ? short_node_report(node->value, *allocs, session.view())
                                                : whole_report(session, node->value, *allocs));
  }
  return exit_success;
}

std::vector<Command> node_commands() {
  return {node_status_command(), eligibility_command()};
}

}  // namespace berth::cli
