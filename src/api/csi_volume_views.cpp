#include "api/csi_volume_views.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "api/allocation_views.hpp"
#include "api/listing.hpp"
#include "base/projection.hpp"
#include "model/csi_messages.hpp"
#include "model/csi_volume_rules.hpp"
#include "server/csi_claims.hpp"
#include "server/failover/coverage.hpp"
#include "server/plugin_health.hpp"
#include "server/provisioning/disks.hpp"
#include "server/recovery/doubts.hpp"

namespace berth::api {
namespace {

using store::State;

struct ShownVolume {
  Ref<CsiVolume> volume;
  CsiVolumeStanding standing;
};

// Claims and attachments go by the disk, so they include those made through another volume that names it.
struct Users {
  std::vector<Ref<CsiClaim>> claims;
  std::vector<Ref<CsiAttachment>> attachments;
  std::map<std::string, Ref<Allocation>> allocations;
};

uint64_t index_of_volumes(const State& state) {
  return std::max({index_of_table<CsiVolume>(state), index_of_table<CsiClaim>(state),
                   index_of_table<CsiAttachment>(state), index_of_table<CsiPlugin>(state),
                   index_of_table<Node>(state), index_of_table<NodeLease>(state),
                   index_of_table<store::Absentee>(state), index_of_table<store::Cluster>(state)});
}

CsiVolumeStanding standing_of(const State& state, const CsiVolume& volume,
                              const server::PluginCounts& counts) {
  auto standing = project<CsiVolumeStanding>(counts);
  if (const Ref<CsiPlugin> plugin = state.find<CsiPlugin>(volume.plugin_id)) {
    standing.provider = plugin->provider;
    standing.provider_version = plugin->version;
    standing.controller_required = plugin->controller_required;
  }
  standing.waits_for = server::roll_call_waits_for(state, volume);
  const bool has_disk = volume.intent != VolumeIntent::creating && volume.intent != VolumeIntent::deleting;
  standing.schedulable = has_disk && counts.nodes_healthy > 0 &&
                         (!standing.controller_required || counts.controllers_healthy > 0);
  for (const Ref<CsiClaim>& claim : state.csi_claims_by_disk().of(store::disk_key(volume))) {
    if (!holds_disk(*claim)) continue;
    ++(claim->read_only ? standing.current_readers : standing.current_writers);
    standing.access_mode = claim->capability.access_mode;
    standing.attachment_mode = claim->capability.attachment_mode;
  }
  return standing;
}

Ref<CsiClaim> explained(const State& state, const Ref<CsiClaim>& stored) {
  std::string reason = server::release_waits_for(state, *stored);
  CsiClaim claim = *stored;
  if (!reason.empty()) claim.waits_for = std::move(reason);
  claim.failover = server::failover_of(state, claim);
  return share(std::move(claim));
}

Users users_of(const State& state, const CsiVolume& volume) {
  const std::string disk = store::disk_key(volume);
  Users users{state.csi_claims_by_disk().list(disk), state.attachments_by_disk().list(disk)};
  std::ranges::sort(users.claims, {},
                    [](const Ref<CsiClaim>& claim) { return std::pair(claim->rank, claim->id); });
  std::erase_if(users.attachments,
                [](const Ref<CsiAttachment>& one) { return one->step == AttachStep::detached; });
  for (Ref<CsiClaim>& claim : users.claims) {
    claim = explained(state, claim);
    if (Ref<Allocation> alloc = state.find<Allocation>(claim->alloc_id))
      users.allocations[claim->alloc_id] = std::move(alloc);
  }
  return users;
}

bool is_used_on(const State& state, const CsiVolume& volume, const std::string& node_id) {
  const Users users = users_of(state, volume);
  const auto is_there = [&](const auto& user) { return user->node_id == node_id; };
  return std::ranges::any_of(users.claims, is_there) || std::ranges::any_of(users.attachments, is_there);
}

// As in Nomad, the keys alone tell something.
void write_holders(JsonWriter& out, std::string_view key, const Users& users, bool read_only) {
  std::map<std::string, RawJson> holders;
  for (const Ref<CsiClaim>& claim : users.claims) {
    if (holds_disk(*claim) && claim->read_only == read_only) holders.try_emplace(claim->alloc_id);
  }
  write_json_member(out, key, holders);
}

void write_whole(JsonWriter& out, const ShownVolume& shown, const Users& users) {
  out.begin_object();
  write_json_fields(out, for_display(*shown.volume));
  write_json_fields(out, shown.standing);
  write_json_member(out, "Secrets", StringMap{});
  write_holders(out, "ReadAllocs", users, true);
  write_holders(out, "WriteAllocs", users, false);
  out.key("Allocations");
  out.begin_array();
  for (const auto& [id, alloc] : users.allocations) {
    write_allocation_stub(out, alloc);
  }
  out.end_array();
  write_json_member(out, "Claims", users.claims);
  write_json_member(out, "Attachments", users.attachments);
  out.end_object();
}

void write_row(JsonWriter& out, const ShownVolume& shown) {
  const CsiVolume& volume = *shown.volume;
  out.begin_object();
  write_json_member(out, "ID", volume.id);
  write_json_member(out, "Namespace", volume.namespace_);
  write_json_member(out, "Name", volume.name);
  write_json_member(out, "ExternalID", volume.external_id);
  write_json_member(out, "PluginID", volume.plugin_id);
  write_json_member(out, "Topologies", volume.topologies);
  write_json_member(out, "Capacity", volume.capacity);
  write_json_member(out, "Intent", volume.intent);
  write_json_fields(out, shown.standing);
  write_json_member(out, "CreateIndex", volume.create_index);
  write_json_member(out, "CreateTime", volume.create_time.time_since_epoch().count());
  write_json_member(out, "ModifyIndex", volume.modify_index);
  write_json_member(out, "ModifyTime", volume.modify_time.time_since_epoch().count());
  out.end_object();
}

ShownVolume show(const State& state, const Ref<CsiVolume>& volume) {
  return {volume, standing_of(state, *volume, server::count_plugin(state, volume->plugin_id))};
}

}  // namespace

std::vector<store::Topic> csi_volume_topics() {
  return {store::topic<CsiVolume>(),     store::topic<CsiClaim>(), store::topic<CsiAttachment>(),
          store::topic<CsiPlugin>(),     store::topic<Node>(),     store::topic<store::Absentee>(),
          store::topic<store::Cluster>()};
}

Answer answer_csi_volume(const State& state, const Call& call) {
  uint64_t index = index_of_volumes(state);
  const Result<Ref<CsiVolume>> volume = server::find_csi_volume(state, namespace_of(call), {call.id()});
  if (!volume) return refuse(index, volume.error());
  Users users = users_of(state, **volume);
  std::erase_if(users.allocations, [&](const auto& user) {
    const std::string& namespace_ = user.second->namespace_;
    return namespace_ != (*volume)->namespace_ && !call.may("read-job", namespace_);
  });
  for (const auto& [id, alloc] : users.allocations) {
    index = std::max(index, alloc->modify_index);
  }
  return answer_json(index, [shown = show(state, *volume), users = std::move(users)](JsonWriter& out) {
    write_whole(out, shown, users);
  });
}

Answer answer_csi_volumes(const server::Context& context, const Call& call) {
  const State& state = context.state();
  const std::string namespace_ = namespace_of(call);
  const std::string prefix = call.text("prefix");
  const std::string plugin_id = call.text("plugin_id");
  const std::string node_id = call.text("node_id");
  std::map<std::string, server::PluginCounts> counts = server::count_plugins(state);

  std::vector<ShownVolume> rows;
  const std::string keys = namespace_ == all_namespaces ? "" : store::volume_key(namespace_, {prefix});
  for (const Ref<CsiVolume>& volume : state.table<CsiVolume>().with_prefix(keys)) {
    if (!volume->id.text.starts_with(prefix) || (!plugin_id.empty() && volume->plugin_id != plugin_id))
      continue;
    if (!call.may("csi-list-volume", volume->namespace_)) continue;
    if (!node_id.empty() && !is_used_on(state, *volume, node_id)) continue;
    rows.push_back({volume, standing_of(state, *volume, counts[volume->plugin_id])});
  }
  RowForm<ShownVolume> form{
      .position = [](const ShownVolume& row) { return row.volume->namespace_ + "." + row.volume->id.text; },
      .write = write_row,
      .write_for_filter = [](JsonWriter& out, const ShownVolume& row) { write_whole(out, row, {}); }};
  return answer_list(context.executor, index_of_volumes(state), std::move(rows), std::move(form));
}

std::string csi_volumes_reply(const State& state, const std::vector<Ref<CsiVolume>>& volumes,
                              const std::string& warnings) {
  JsonWriter out;
  out.begin_object();
  out.key("Volumes");
  out.begin_array();
  for (const Ref<CsiVolume>& volume : volumes) {
    write_whole(out, show(state, volume), users_of(state, *volume));
  }
  out.end_array();
  write_json_member(out, "Warnings", warnings);
  out.end_object();
  return out.take();
}

}  // namespace berth::api
