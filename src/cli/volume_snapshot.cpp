#include "cli/commands.hpp"
#include "cli/csi_volume.hpp"
#include "cli/listing.hpp"

namespace berth::cli {
namespace {

Target snapshot_route() {
  return Target("/v1/volumes/snapshot");
}

Result<int> create_snapshot(Session& session) {
  const Result<StringMap> secrets = pairs_of(session.arguments(), secret_flag.name);
  const Result<StringMap> parameters = pairs_of(session.arguments(), "parameter");
  if (!secrets || !parameters) return secrets ? parameters.error() : secrets.error();
  const Result<CsiVolumeRow> row = find_csi_volume(session.api(), session.operand(0), Match::whole_id);
  if (!row) return row.error();
  const CsiSnapshotsMessage request{.snapshots = {{.source_volume_id = row->volume.id,
                                                   .name = session.operand(1),
                                                   .secrets = *secrets,
                                                   .parameters = *parameters}}};
  const Api api = session.new_connection(long_patience).in_namespace(row->volume.namespace_);
  // The API's own style leaves out secrets.
  const auto reply =
      decode<CsiSnapshotsMessage>(api.put(snapshot_route(), to_json(request, JsonStyle::stored)));
  if (!reply) return reply.error();
  if (reply->snapshots.empty()) return failure("the agent's answer has no snapshot");
  session.output().say(snapshot_table(reply->snapshots, session.view()));
  if (!reply->snapshots.front().is_ready) {
    session.output().warn(
        "The snapshot is taken, and the provider is still working on it. `berth volume snapshot "
        "list` shows when it is ready.");
  }
  return exit_success;
}

Result<int> list_snapshots(Session& session) {
  const Arguments& arguments = session.arguments();
  const std::string plugin_id = arguments.text("plugin");
  if (plugin_id.empty()) return invalid("name the plugin with -plugin; `berth plugin status` lists them");
  if (const auto size = arguments.integer("per-page"); !size) return size.error();
  const Result<Api> api = connection_with_secrets(session);
  if (!api) return api.error();
  const auto page = api->fetch<CsiSnapshotsMessage>(snapshot_route()
                                                        .with("plugin_id", plugin_id)
                                                        .with("per_page", arguments.text("per-page"))
                                                        .with("next_token", arguments.text("page-token")));
  if (!page) return page.error();
  const auto& [snapshots, next_token, warnings] = page->value;
  if (!warnings.empty()) session.output().warn("Warning: " + warnings);
  if (arguments.on("json")) {
    session.output().json(page->json);
    return exit_success;
  }
  session.output().say(snapshots.empty() ? "No snapshots" : snapshot_table(snapshots, session.view()));
  if (!next_token.empty()) session.output().say(next_page_hint(next_token));
  return exit_success;
}

Result<int> remove(Session& session) {
  const Result<Api> api = connection_with_secrets(session);
  if (!api) return api.error();
  const Result<Reply> reply = api->remove(
      snapshot_route().with("plugin_id", session.operand(0)).with("snapshot_id", session.operand(1)));
  if (!reply) return reply.error();
  session.output().say(fmt::format("Successfully deleted snapshot {}", quote(session.operand(1))));
  return exit_success;
}

}  // namespace

std::vector<Command> snapshot_commands() {
  return {
      with_session(
          create_snapshot,
          {.name = "volume snapshot create",
           .operands = "<volume> [name]",
           .min_operands = 1,
           .max_operands = 2,
           .summary = "Take a snapshot of a CSI volume",
           .description = "Has the plugin take a snapshot of the volume with this whole ID. The same "
                          "name gives the same snapshot again. To restore one, create a volume with "
                          "its ID as snapshot_id.",
           .flags = {{"parameter", "key=value", "A parameter for the plugin. May be repeated."},
                     secret_flag,
                     verbose_flag},
           .examples = {"berth volume snapshot create data nightly"}}),
      with_session(list_snapshots,
                   {.name = "volume snapshot list",
                    .summary = "List a plugin's snapshots",
                    .description = "Asks the plugin, since only the provider keeps a record of snapshots.",
                    .flags = {{"plugin", "plugin", "The plugin to ask."},
                              secret_flag,
                              per_page_flag,
                              page_token_flag,
                              verbose_flag,
                              json_flag},
                    .examples = {"berth volume snapshot list -plugin local"}}),
      with_session(remove,
                   {.name = "volume snapshot delete",
                    .operands = "<plugin> <snapshot>",
                    .min_operands = 2,
                    .max_operands = 2,
                    .summary = "Delete a snapshot",
                    .description = "Has the plugin delete the snapshot with this whole ID. A plugin reports "
                                   "success also if there is none.",
                    .flags = {secret_flag},
                    .examples = {"berth volume snapshot delete ebs snap-0123456789abcdef0"}}),
  };
}

}  // namespace berth::cli
