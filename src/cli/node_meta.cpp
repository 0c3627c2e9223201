#include "model/node_meta.hpp"

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/lookup.hpp"
#include "cli/session.hpp"

namespace berth::cli {
namespace {

constexpr Flag node_id_flag{
    "node-id", "node",
    "The node, by its ID or a prefix. Otherwise it is the one of the agent that is asked."};

Result<Target> meta_of_chosen_node(const Session& session) {
  Target target("/v1/client/metadata");
  if (!session.arguments().given("node-id")) return target;
  const auto node = find_node(session.api(), session.arguments().text("node-id"));
  if (!node) return node.error();
  return target.with("node_id", node->value.id);
}

Result<MetaChanges> changes_in(const Arguments& arguments) {
  MetaChanges changes;
  for (const std::string& assignment : arguments.positional()) {
    const size_t sign = assignment.find('=');
    changes[assignment.substr(0, sign)] = sign == std::string::npos ? "" : assignment.substr(sign + 1);
  }
  for (const std::string& keys : arguments.all("unset")) {
    for (const std::string_view key : split(keys, ',')) {
      if (!key.empty()) changes[std::string(key)] = std::nullopt;
    }
  }
  if (changes.empty()) return invalid("give at least one key=value, or -unset");
  return changes;
}

Result<int> apply_meta(Session& session) {
  const Result<MetaChanges> changes = changes_in(session.arguments());
  if (!changes) return changes.error();
  const Result<Target> target = meta_of_chosen_node(session);
  if (!target) return target.error();
  const auto reply = session.api().put(*target, to_json(NodeMetaRequest{.meta = *changes}));
  if (!reply) return reply.error();
  return exit_success;
}

Report meta_report(const NodeMeta& all) {
  Pairs dynamic;
  for (const auto& [key, value] : all.dynamic) {
    dynamic.emplace_back(key, value.value_or("<unset>"));
  }
  return {{"All Meta", key_values({all.meta.begin(), all.meta.end()})},
          {"Dynamic Meta", key_values(dynamic)},
          {"Static Meta", key_values({all.static_.begin(), all.static_.end()})}};
}

Result<int> read(Session& session) {
  const Result<Target> target = meta_of_chosen_node(session);
  if (!target) return target.error();
  const auto all = session.api().fetch<NodeMeta>(*target);
  if (!all) return all.error();
  session.arguments().on("json") ? session.output().json(all->json)
                                 : session.output().show(meta_report(all->value));
  return exit_success;
}

}  // namespace

std::vector<Command> node_meta_commands() {
  return {
      with_session(apply_meta,
                   {.name = "node meta apply",
                    .operands = "[key=value]...",
                    .max_operands = any_number,
                    .summary = "Change a node's meta",
                    .description = "Sets or removes keys, over those of the node's configuration. The change "
                                   "outlasts a restart, and the scheduler acts on it at once.",
                    .flags = {node_id_flag, {"unset", "keys", "Remove these keys, separated by commas."}},
                    .examples = {"berth node meta apply -node-id 8c1d rack=r7",
                                 "berth node meta apply -unset rack,ready"}}),
      with_session(
          read,
          {.name = "node meta read",
           .summary = "Show a node's meta",
           .description =
               "Shows the meta in force, what was set while the node ran, and what its configuration says.",
           .flags = {node_id_flag, json_flag, template_flag},
           .examples = {"berth node meta read -node-id 8c1d"}}),
  };
}

}  // namespace berth::cli
