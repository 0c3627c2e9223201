#include <algorithm>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "cli/listing.hpp"
#include "cli/plugin_view.hpp"

namespace berth::cli {
namespace {

struct PluginAllocations {
  List<AllocationStub> allocations;
};
BOOST_DESCRIBE_STRUCT(PluginAllocations, (), (allocations))

Target plugin_list() {
  return Target("/v1/plugins").with("type", "csi");
}

// An exact match wins over longer IDs.
Result<std::string> find_plugin(const Api& api, const std::string& prefix) {
  if (prefix.empty()) return invalid("the plugin's ID is empty");
  const auto found = decode<std::vector<CsiPluginStub>>(api.get(plugin_list().with("prefix", prefix)));
  if (!found) return found.error();
  if (found->empty()) return not_found("no CSI plugin has an ID that starts with {}", quote(prefix));
  if (std::ranges::count(*found, prefix, &CsiPluginStub::id) > 0) return prefix;
  if (found->size() == 1) return found->front().id;
  return invalid("{} matches several plugins\n\n{}", quote(prefix), plugin_table(*found, {}));
}

Result<int> show_plugin(Session& session) {
  const Result<std::string> id = find_plugin(session.api(), session.operand(0));
  if (!id) return id.error();
  const auto plugin = session.api().fetch<CsiPluginStub>(Target("/v1/plugin/csi") / *id);
  if (!plugin) return plugin.error();
  const auto instances = decode<CsiPluginInstances>(plugin->json);
  const auto allocs = decode<PluginAllocations>(plugin->json);
  if (!instances || !allocs) return instances ? allocs.error() : instances.error();
  if (session.arguments().on("json")) {
    session.output().json(plugin->json);
  } else if (session.arguments().on("short")) {
    session.output().say(plugin_facts(plugin->value));
  } else {
    session.output().show(plugin_report(plugin->value, *instances, allocs->allocations, session.view()));
  }
  return exit_success;
}

Result<int> plugin_status(Session& session) {
  if (const std::string type = session.arguments().text("type", "csi"); type != "csi") {
    return invalid("-type must be csi, not {}", quote(type));
  }
  if (!session.arguments().positional().empty()) return show_plugin(session);
  return print_table<CsiPluginStub>(session, plugin_list(), Order::as_sent, "No CSI plugins", plugin_table);
}

}  // namespace

std::vector<Command> plugin_commands() {
  return {with_session(
      plugin_status,
      {.name = "plugin status",
       .operands = "[plugin]",
       .max_operands = 1,
       .summary = "List CSI plugins, or show one",
       .description = "Lists the CSI plugins or, given an ID, shows each instance of one: whether it is "
                      "starting, ready or broken, for how long, and why. -verbose adds its capabilities.",
       .flags = {{"type", "type", "The type of plugin. There is only \"csi\"."},
                 {"short", "", "Leave out instances and allocations."},
                 verbose_flag,
                 json_flag,
                 template_flag},
       .examples = {"berth plugin status", "berth plugin status -verbose aws-ebs"}})};
}

}  // namespace berth::cli
