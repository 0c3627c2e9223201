#include "cli/csi_volume.hpp"

#include <algorithm>
#include <utility>

#include "cli/listing.hpp"
#include "cli/lookup.hpp"
#include "cli/show.hpp"
#include "jobspec/volume_file.hpp"
#include "model/validation/report.hpp"
#include "model/volume_rules.hpp"

namespace berth::cli {
namespace {

// Longer than the server lets any request wait.
constexpr Duration plugin_patience = 3min;

Target volume_list() {
  return Target("/v1/volumes").with("type", "csi");
}

Target path_of(const VolumeId& id) {
  return Target("/v1/volume/csi") / id.text;
}

Result<CsiVolume> submit(Session& session, CsiVolume spec, bool creates) {
  if (session.arguments().given("id")) spec.id.text = session.arguments().text("id");
  if (spec.id.empty()) return invalid("a CSI volume needs an id, which jobs give as its source");
  const Target target = creates ? path_of(spec.id) / "create" : path_of(spec.id);
  // The API's own style leaves out secrets.
  const std::string body = to_json(CsiVolumesMessage{.volumes = {spec}}, JsonStyle::stored);
  const auto reply = decode<CsiVolumesMessage>(session.new_connection(plugin_patience).put(target, body));
  if (!reply) return reply.error();
  if (reply->volumes.empty()) return failure("the agent's answer has no volume");
  for (const std::string_view warning : split(reply->warnings, '\n')) {
    if (!warning.empty()) session.output().warn(fmt::format("Warning: {}", warning));
  }
  return reply->volumes.front();
}

// A provider that cannot list its disks has a line that says so.
Section disks_of(const Session& session, const std::string& plugin_id) {
  const auto listed =
      decode<ExternalVolumesMessage>(session.new_connection(plugin_patience)
                                         .get(Target("/v1/volumes/external").with("plugin_id", plugin_id)));
  return {"Disks of plugin " + plugin_id, listed ? disk_table(*listed) : listed.error().message};
}

Result<std::vector<std::string>> plugins_to_ask(const Session& session) {
  if (session.arguments().given("plugin_id")) return std::vector{session.arguments().text("plugin_id")};
  const auto plugins =
      decode<std::vector<CsiPlugin>>(session.api().get(Target("/v1/plugins").with("type", "csi")));
  if (!plugins) return plugins.error();
  std::vector<std::string> ids;
  for (const CsiPlugin& plugin : *plugins) {
    if (plugin.controller_required) ids.push_back(plugin.id);
  }
  return ids;
}

}  // namespace

Result<CsiVolumeRow> find_csi_volume(const Api& api, const std::string& id, Match match) {
  if (id.empty()) return invalid("the volume's ID is empty");
  auto rows = decode<std::vector<CsiVolumeRow>>(api.get(volume_list().with("prefix", id)));
  if (!rows) return rows.error();
  if (rows->empty()) {
    // The server knows whether it is a name or an external ID, unless it is too old to have CSI volumes.
    const Result<Reply> asked = api.get(path_of({id}));
    const bool is_explained = !asked && asked.error().kind == ErrorKind::not_found;
    if (is_explained && api.current_namespace() != all_namespaces) return asked.error();
    return not_found("volume not found: {}", quote(id));
  }
  const auto is_longer = [&](const CsiVolumeRow& row) { return row.volume.id.text != id; };
  if (!std::ranges::all_of(*rows, is_longer)) {
    std::erase_if(*rows, is_longer);
  } else if (match == Match::whole_id) {
    return invalid("no volume has the ID {}, and this command takes no prefix; these start with it:\n\n{}",
                   quote(id), csi_volume_table(*rows, {}));
  }
  if (rows->size() == 1) return rows->front();
  return invalid("{} matches several volumes\n\n{}", quote(id), csi_volume_table(*rows, {}));
}

Result<StringMap> pairs_of(const Arguments& arguments, std::string_view flag) {
  StringMap pairs;
  for (const std::string& pair : arguments.all(flag)) {
    const size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos) return invalid("-{} takes key=value", flag);
    pairs[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return pairs;
}

Result<Api> connection_with_secrets(const Session& session) {
  const Result<StringMap> secrets = pairs_of(session.arguments(), secret_flag.name);
  if (!secrets) return secrets.error();
  std::vector<std::string> pairs;
  for (const auto& [key, value] : *secrets) {
    if (!validation::is_plain_name(key, "-_.")) {
      return invalid("the key of a -secret takes only letters, digits, '-', '_' and '.'");
    }
    if (single_line(value) != value) {
      return invalid("the -secret {} holds a control character; put it in the volume's secrets block",
                     quote(key));
    }
    pairs.push_back(fmt::format("{}={}", key, value));
  }
  return session.new_connection(plugin_patience).with_header(csi_secrets_header, join(pairs, ","));
}

Result<Target> csi_volume_list(const Session& session) {
  Target list = volume_list().with("plugin_id", session.arguments().text("plugin_id"));
  if (!session.arguments().given("node")) return list;
  const auto node = find_node(session.api(), session.arguments().text("node"));
  if (!node) return node.error();
  return list.with("node_id", node->value.id);
}

Result<int> create_csi_volume(Session& session, CsiVolume spec) {
  const Result<CsiVolume> volume = submit(session, std::move(spec), true);
  if (!volume) return volume.error();
  session.output().say(
      fmt::format("Created external volume {} with ID {}", volume->external_id.text, volume->id.text));
  return exit_success;
}

Result<int> register_csi_volume(Session& session, CsiVolume spec) {
  const Result<CsiVolume> volume = submit(session, std::move(spec), false);
  if (!volume) return volume.error();
  session.output().say(fmt::format("Volume {} registered, with external ID {}", quote(volume->id.text),
                                   quote(volume->external_id.text)));
  return exit_success;
}

Result<int> list_csi_volumes(Session& session) {
  const Result<Target> list = csi_volume_list(session);
  if (!list) return list.error();
  Result<int> listed =
      print_table<CsiVolumeRow>(session, *list, Order::as_sent, "No CSI volumes", csi_volume_table);
  if (!listed || !session.view().verbose || session.arguments().on("json")) return listed;
  const Result<std::vector<std::string>> plugins = plugins_to_ask(session);
  if (!plugins) return plugins.error();
  for (const std::string& plugin_id : *plugins) {
    session.output().say("");
    session.output().show({disks_of(session, plugin_id)});
  }
  return exit_success;
}

Result<int> show_csi_volume(Session& session, const CsiVolume& row) {
  const auto shown = session.api().in_namespace(row.namespace_).fetch<CsiVolumeRow>(path_of(row.id));
  if (!shown) return shown.error();
  if (session.arguments().on("json")) {
    session.output().json(shown->json);
  } else if (session.arguments().on("hcl")) {
    session.output().say(jobspec::to_hcl(shown->value.volume));
  } else if (session.arguments().on("short")) {
    session.output().say(csi_volume_facts(shown->value, session.view()));
  } else {
    session.output().show(csi_volume_report(shown->value, session.view()));
  }
  return exit_success;
}

Result<int> show_csi_volume(Session& session, const std::string& prefix) {
  const Result<CsiVolumeRow> row = find_csi_volume(session.api(), prefix, Match::prefix);
  if (!row) return row.error();
  return show_csi_volume(session, row->volume);
}

Result<int> delete_csi_volume(Session& session, const CsiVolume& row) {
  if (session.arguments().on("force")) {
    return invalid("-force is for host volumes; `berth volume deregister -force` forgets a CSI volume");
  }
  const Result<Api> api = connection_with_secrets(session);
  if (!api) return api.error();
  const Result<Reply> reply = api->in_namespace(row.namespace_).remove(path_of(row.id) / "delete");
  if (!reply) return reply.error();
  session.output().say(fmt::format("Successfully deleted volume {}", quote(row.id.text)));
  return exit_success;
}

Result<int> deregister_csi_volume(Session& session) {
  const Result<CsiVolumeRow> row = find_csi_volume(session.api(), session.operand(0), Match::whole_id);
  if (!row) return row.error();
  const CsiVolume& volume = row->volume;
  const Target target = path_of(volume.id).with_flag("force", session.arguments().on("force"));
  const Result<Reply> reply = session.api().in_namespace(volume.namespace_).remove(target);
  if (!reply) return reply.error();
  const std::string left = volume.external_id.empty() ? ""
                                                      : fmt::format("; the disk with external ID {} stays",
                                                                    quote(volume.external_id.text));
  session.output().say(fmt::format("Successfully deregistered volume {}{}", quote(volume.id.text), left));
  return exit_success;
}

Result<int> detach_csi_volume(Session& session) {
  const Result<CsiVolumeRow> row = find_csi_volume(session.api(), session.operand(0), Match::whole_id);
  if (!row) return row.error();
  const Target target = (path_of(row->volume.id) / "detach")
                            .with("node", session.operand(1))
                            .with_flag("force", session.arguments().on("force"));
  const auto reply = decode<DetachReply>(session.api().in_namespace(row->volume.namespace_).remove(target));
  if (!reply) return reply.error();
  session.output().say(reply->message);
  return exit_success;
}

std::optional<Section> csi_volumes_of(const Session& session, const Allocation& alloc) {
  const TaskGroup* group = alloc.job ? find_group(*alloc.job, alloc.task_group) : nullptr;
  if (group == nullptr) return std::nullopt;
  std::vector<RequestedVolume> volumes;
  for (const auto& [label, request] : group->volumes) {
    if (request.type != "csi") continue;
    const VolumeId id{grant_for(label, request, index_of(alloc)).name};
    volumes.push_back({label, id, request.read_only,
                       decode<CsiVolumeRow>(session.api().in_namespace(alloc.namespace_).get(path_of(id)))});
  }
  if (volumes.empty()) return std::nullopt;
  return Section{"CSI Volumes", requested_volume_table(volumes, alloc.id)};
}

std::optional<Section> csi_volumes_of(const Session& session, const Node& node) {
  if (node.csi_node_plugins.empty()) return std::nullopt;
  const auto rows = decode<std::vector<CsiVolumeRow>>(
      session.api().in_namespace(std::string(all_namespaces)).get(volume_list().with("node_id", node.id)));
  if (rows && rows->empty()) return std::nullopt;
  return Section{"CSI Volumes", rows ? csi_volume_table(*rows, session.view()) : rows.error().message};
}

}  // namespace berth::cli
