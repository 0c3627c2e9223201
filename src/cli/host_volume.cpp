#include "cli/host_volume.hpp"

#include <utility>

#include "cli/listing.hpp"
#include "cli/lookup.hpp"
#include "cli/volume_view.hpp"
#include "model/volume_rules.hpp"

namespace berth::cli {
namespace {

// A plugin may take a minute, and another to undo what it began.
constexpr Duration host_plugin_patience = 3min;

struct VolumeUsers {
  List<AllocationStub> allocations;
};
BOOST_DESCRIBE_STRUCT(VolumeUsers, (), (allocations))

Target host_volume_list() {
  return Target("/v1/volumes").with("type", "host");
}

template <class T, class ToTable>
Result<T> find_one(const Api& api, const Target& list, std::string_view noun, const std::string& prefix,
                   const ToTable& to_table) {
  if (prefix.empty()) return invalid("the {}'s ID is empty", noun);
  const auto found = decode<std::vector<T>>(api.get(list.with("prefix", to_lower(prefix))));
  if (!found) return found.error();
  if (found->empty())
    return not_found("no {} has an ID that starts with {}{}", noun, quote(prefix), where_searched(api));
  if (found->size() == 1) return found->front();
  return invalid("{} matches several {}s\n\n{}", quote(prefix), noun, to_table(*found, {.verbose = true}));
}

Result<HostVolume> submit(Session& session, std::string_view verb, HostVolume volume) {
  if (session.arguments().given("namespace")) volume.namespace_ = session.arguments().text("namespace");
  if (session.arguments().given("id")) {
    const Result<HostVolume> existing = find_host_volume(session, session.arguments().text("id"));
    if (!existing) return existing.error();
    volume.id = existing->id;
  }
  if (!volume.node_id.empty()) {
    const auto node = find_node(session.api(), volume.node_id);
    if (!node) return node.error().within("node_id");
    volume.node_id = node->value.id;
  }
  const auto reply = decode<HostVolumeMessage>(
      session.new_connection(host_plugin_patience)
          .put(Target("/v1/volume/host") / verb, to_json(HostVolumeMessage{.volume = volume})));
  if (!reply) return reply.error();
  if (!reply->volume) return failure("the agent's answer has no volume");
  return *reply->volume;
}

}  // namespace

Result<HostVolume> find_host_volume(const Session& session, const std::string& prefix) {
  return find_one<HostVolume>(session.api(), host_volume_list(), "volume", prefix, volume_table);
}

Result<Target> host_volume_list(const Session& session) {
  Target list = host_volume_list().with("node_pool", session.arguments().text("node-pool"));
  if (!session.arguments().given("node")) return list;
  const auto node = find_node(session.api(), session.arguments().text("node"));
  if (!node) return node.error();
  return list.with("node_id", node->value.id);
}

Result<int> create_host_volume(Session& session, HostVolume spec) {
  const Result<HostVolume> volume = submit(session, "create", std::move(spec));
  if (!volume) return volume.error();
  session.output().say(fmt::format("Created host volume {} with ID {}", volume->name, volume->id));
  if (!session.arguments().on("detach")) session.output().say("\n" + volume_facts(*volume));
  return exit_success;
}

Result<int> register_host_volume(Session& session, HostVolume spec) {
  const Result<HostVolume> volume = submit(session, "register", std::move(spec));
  if (!volume) return volume.error();
  session.output().say(fmt::format("Registered host volume {} with ID {}", volume->name, volume->id));
  return exit_success;
}

Result<int> show_host_volume(Session& session, const HostVolume& row) {
  const auto volume =
      session.api().in_namespace(row.namespace_).fetch<HostVolume>(Target("/v1/volume/host") / row.id);
  if (!volume) return volume.error();
  const Result<VolumeUsers> users = decode<VolumeUsers>(volume->json);
  if (!users) return users.error();
  if (session.arguments().on("json")) {
    session.output().json(volume->json);
  } else if (session.arguments().on("short")) {
    session.output().say(volume_facts(volume->value));
  } else {
    session.output().show(volume_report(volume->value, users->allocations, session.view()));
  }
  return exit_success;
}

Result<int> delete_host_volume(Session& session, const HostVolume& volume) {
  const Target target =
      (Target("/v1/volume/host") / volume.id).with_flag("force", session.arguments().on("force"));
  const auto reply =
      session.new_connection(host_plugin_patience).in_namespace(volume.namespace_).remove(target);
  if (!reply) return reply.error();
  session.output().say(fmt::format("Successfully deleted volume {}", quote(volume.id)));
  return exit_success;
}

Result<int> list_claims(Session& session) {
  const Target list = Target("/v1/volumes/claims")
                          .with("prefix", session.operand(0))
                          .with("job_id", session.arguments().text("job"))
                          .with("task_group", session.arguments().text("group"))
                          .with("volume_name", session.arguments().text("volume-name"));
  return print_table<HostVolumeClaim>(session, list, Order::as_sent, "No volume claims", claim_table);
}

Result<int> delete_claim(Session& session) {
  const auto claim = find_one<HostVolumeClaim>(session.api(), Target("/v1/volumes/claims"), "volume claim",
                                               session.operand(0), claim_table);
  if (!claim) return claim.error();
  if (!session.arguments().on("y")) {
    session.output().say(fmt::format("The next replacement in job {} may then get other data. Delete? [y/N]",
                                     quote(claim->job_id)));
    const std::string answer = to_lower(trim(session.console().read_line().value_or("")));
    if (answer != "y" && answer != "yes") return invalid("the claim was not deleted");
  }
  const auto reply = session.api().remove(Target("/v1/volumes/claim") / claim->id);
  if (!reply) return reply.error();
  session.output().say(fmt::format("Successfully deleted volume claim {}", quote(claim->id)));
  return exit_success;
}

}  // namespace berth::cli
