#include "server/csi_claims.hpp"

#include <algorithm>
#include <set>

#include "model/volume_rules.hpp"
#include "server/failover/coverage.hpp"
#include "server/recovery/doubts.hpp"
#include "volumes/disk_rules.hpp"
#include "volumes/sharing.hpp"
#include "volumes/waiting.hpp"

namespace berth::server {
namespace {

using DiskKeys = std::set<std::string>;

// A replacement that asks for nothing new keeps its predecessor's place, so that an update does not hand the
// volume to a waiting job. With any other demand, that could make two allocations wait for each other.
std::optional<uint64_t> inherited_rank(const store::State& state, const Allocation& alloc,
                                       const std::vector<CsiClaim>& claims) {
  const auto& earlier = state.csi_claims_by_alloc().of(alloc.previous_allocation);
  const auto has_forerunner = [&](const CsiClaim& claim) {
    // On another node, it may have to wait for those with whom its predecessor shares the disk.
    const bool may_move = claims.size() == 1 || !volumes::is_shareable(claim.capability);
    return std::ranges::any_of(earlier, [&](const Ref<CsiClaim>& old) {
      return old->step != ClaimStep::revoked && store::disk_key(*old) == store::disk_key(claim) &&
             old->capability == claim.capability && old->read_only == claim.read_only &&
             (may_move || old->node_id == claim.node_id);
    });
  };
  if (earlier.empty() || !std::ranges::all_of(claims, has_forerunner)) return std::nullopt;
  return (*earlier.begin())->rank;
}

void open_claims(Edit& edit, const Allocation& alloc) {
  std::vector<CsiClaim> claims;
  for (const auto& [label, request] : group_of(alloc).volumes) {
    if (request.type != "csi") continue;
    const VolumeId volume_id{grant_for(label, request, index_of(alloc)).name};
    const Ref<CsiVolume> volume =
        edit.state().find<CsiVolume>(store::volume_key(alloc.namespace_, volume_id));
    BERTH_ASSERT(volume != nullptr);  // The scheduler has just seen it.
    claims.push_back({.id = edit.new_id(),
                      .plugin_id = volume->plugin_id,
                      .external_id = volume->external_id,
                      .namespace_ = alloc.namespace_,
                      .volume_id = volume_id,
                      .job_id = alloc.job_id,
                      .alloc_id = alloc.id,
                      .request = label,
                      .node_id = alloc.node_id,
                      .node_name = alloc.node_name,
                      .capability = capability_for(request),
                      .read_only = request.read_only});
  }
  if (claims.empty()) return;
  const uint64_t rank = inherited_rank(edit.state(), alloc, claims).value_or(edit.index());
  for (CsiClaim& claim : claims) {
    claim.rank = rank;
    edit.put(std::move(claim));
  }
}

// The duty to detach outlives the volume, and so must the right to.
void orphan_attachments(Edit& edit, const CsiVolume& volume) {
  for (const Ref<CsiAttachment>& stored : edit.state().attachments_by_disk().list(store::disk_key(volume))) {
    if (stored->namespace_ != volume.namespace_ || stored->volume_id != volume.id) continue;
    if (stored->step == AttachStep::detached) {
      edit.erase(stored);
      continue;
    }
    CsiAttachment orphan = *stored;
    orphan.orphaned_secrets = volume.secrets;
    edit.put(std::move(orphan));
  }
}

template <class Members>
void add_disks(DiskKeys& keys, const Members& members) {
  for (const auto& member : members) {
    keys.insert(store::disk_key(*member));
  }
}

bool shows_to_rivals(const store::Change<CsiClaim>& change) {
  const auto& [id, before, after] = change;
  return !before || !after || before->step != after->step || before->is_doubted != after->is_doubted ||
         before->mount.waits_for != after->mount.waits_for ||
         before->mount.setback.error != after->mount.setback.error;
}

DiskKeys disks_concerned(const Edit& edit) {
  const store::State& state = edit.state();
  DiskKeys keys;
  if (may_end_doubts(state, edit.changes())) {
    add_disks(keys, state.table<CsiClaim>().with_prefix(""));
    add_disks(keys, state.table<CsiAttachment>().with_prefix(""));
  }
  for (const auto& [id, before, after] : edit.changes().of<Allocation>()) {
    if (!after || is_terminal(*after)) add_disks(keys, state.csi_claims_by_alloc().of(id));
  }
  for (const auto& [id, before, after] : edit.changes().of<Node>()) {
    const bool is_same = before && after && before->status == after->status &&
                         before->csi_node_plugins == after->csi_node_plugins;
    if (!is_same) add_disks(keys, state.csi_claims_by_node().of(id));
  }
  for (const auto& [id, before, after] : edit.changes().of<NodeLease>()) {
    if (after && after->revoked_at != 0) add_disks(keys, state.csi_claims_by_node().of(id));
  }
  for (const store::Change<CsiPlugin>& change : edit.changes().of<CsiPlugin>()) {
    for (const auto& [id, claim] : state.table<CsiClaim>().rows()) {
      if (claim->plugin_id == change.key) keys.insert(store::disk_key(*claim));
    }
  }
  for (const store::Change<CsiVolume>& change : edit.changes().of<CsiVolume>()) {
    keys.insert(store::disk_key(change.latest()));
  }
  for (const store::Change<CsiClaim>& change : edit.changes().of<CsiClaim>()) {
    if (shows_to_rivals(change)) keys.insert(store::disk_key(change.latest()));
  }
  for (const store::Change<CsiAttachment>& change : edit.changes().of<CsiAttachment>()) {
    keys.insert(store::disk_key(change.latest()));
  }
  return keys;
}

std::string obstacle_of(const Ref<CsiVolume>& volume) {
  if (!volume) return "it has been deregistered";
  if (volume->intent == VolumeIntent::deleting) return "it is being deleted";
  return volume->intent == VolumeIntent::expanding_offline ? "it is being expanded" : "";
}

volumes::ClaimFacts claim_facts(const store::State& state, const CsiClaim& claim) {
  const Ref<Allocation> alloc = state.find<Allocation>(claim.alloc_id);
  volumes::ClaimFacts facts{.is_leaving = !alloc || is_terminal(*alloc)};
  if (claim.step == ClaimStep::waiting) {
    facts.obstacle = obstacle_of(volume_of(state, claim));
    facts.mount_options = mount_options_of(state, claim);
  }
  return facts;
}

volumes::NodeFacts node_facts(const store::State& state, const CsiClaim& claim) {
  const Ref<Node> node = state.find<Node>(claim.node_id);
  if (!node) return {};
  volumes::NodeFacts facts{.is_known = true, .is_up = node->status == NodeStatus::ready};
  const auto plugin = node->csi_node_plugins.find(claim.plugin_id);
  if (plugin != node->csi_node_plugins.end())
    facts.external_id = plugin->second.node_info.value_or(CsiNodeInfo()).id;
  return facts;
}

volumes::AttachNeed attach_need(const Ref<CsiPlugin>& plugin) {
  using enum volumes::AttachNeed;
  if (plugin && plugin->controller) return plugin->controller->supports_attach_detach ? attach : none;
  return !plugin || plugin->controller_required ? unknown : none;
}

// Stores what differs from `before`, and removes what is left out.
template <class T>
void store_settled(Edit& edit, const std::vector<Ref<T>>& before, std::vector<T> after) {
  std::set<std::string> kept;
  for (T& object : after) {
    kept.insert(object.id);
    const Ref<T> stored = edit.state().find<T>(object.id);
    if (!stored || *stored != object) edit.put(std::move(object));
  }
  for (const Ref<T>& object : before) {
    if (!kept.contains(object->id)) edit.erase(object);
  }
}

void settle_disk(Edit& edit, const std::string& key) {
  const store::State& state = edit.state();
  const std::vector<Ref<CsiClaim>> claims = state.csi_claims_by_disk().list(key);
  const std::vector<Ref<CsiAttachment>> attachments = state.attachments_by_disk().list(key);

  volumes::Disk disk;
  volumes::DiskFacts facts{.generation = edit.index(), .new_id = [&edit] { return edit.new_id(); }};
  for (const Ref<CsiClaim>& claim : claims) {
    disk.claims.push_back(*claim);
    facts.claims.emplace(claim->id, claim_facts(state, *claim));
    const volumes::NodeFacts& node =
        facts.nodes.emplace(claim->node_id, node_facts(state, *claim)).first->second;
    if (!node.is_up) facts.claims.at(claim->id).failover = failover_of(state, *claim);
  }
  for (const Ref<CsiAttachment>& attachment : attachments) {
    disk.attachments.push_back(*attachment);
  }
  if (!claims.empty()) facts.need = attach_need(state.find<CsiPlugin>(claims.front()->plugin_id));
  if (!claims.empty()) facts.is_in_doubt = is_in_doubt(state, *claims.front());
  if (claims.empty() && !attachments.empty()) facts.is_in_doubt = is_in_doubt(state, *attachments.front());

  disk = volumes::settle(std::move(disk), facts);
  store_settled(edit, claims, std::move(disk.claims));
  store_settled(edit, attachments, std::move(disk.attachments));
}

// The expansion is over once every writer's node has followed.
void note_expansion(Edit& edit, const CsiClaim& claim) {
  const Ref<CsiVolume> volume = volume_of(edit.state(), claim);
  if (!volume || volume->pending_node_capacity == 0 ||
      claim.mount.expanded_to < volume->pending_node_capacity) {
    return;
  }
  const auto lags = [&](const Ref<CsiClaim>& other) {
    return other->step == ClaimStep::granted && !other->read_only && other->volume_id == volume->id &&
           other->mount.expanded_to < volume->pending_node_capacity;
  };
  if (std::ranges::any_of(edit.state().csi_claims_by_disk().of(store::disk_key(claim)), lags)) return;
  CsiVolume grown = *volume;
  grown.capacity = std::max(grown.capacity, std::exchange(grown.pending_node_capacity, 0));
  edit.put(std::move(grown));
}

}  // namespace

void settle_claims(Edit& edit) {
  for (const auto& [id, before, after] : edit.changes().of<Allocation>()) {
    if (!before && after && !is_terminal(*after)) open_claims(edit, *after);
  }
  for (const auto& [key, before, after] : edit.changes().of<CsiVolume>()) {
    if (before && (!after || store::disk_key(*after) != store::disk_key(*before)))
      orphan_attachments(edit, *before);
  }
  for (const std::string& key : disks_concerned(edit)) {
    settle_disk(edit, key);
  }
}

void apply_mount_report(Edit& edit, const std::string& node_id, const protocol::MountReport& report) {
  const Ref<CsiClaim> stored = edit.state().find<CsiClaim>(report.id);
  if (!stored || stored->node_id != node_id) return;
  if (stored->generation == 0 || stored->generation != report.generation) return;
  if (report.status.step == MountStep::released) return edit.erase(stored);
  if (report.status == stored->mount) return;
  CsiClaim claim = *stored;
  claim.mount = report.status;
  note_expansion(edit, *edit.put(std::move(claim)));
}

std::string release_waits_for(const store::State& state, const CsiClaim& claim) {
  return volumes::release_waits_for(claim, node_facts(state, claim).is_up, failover_of(state, claim));
}

std::optional<CsiMountOptions> mount_options_of(const store::State& state, const CsiClaim& claim) {
  const Ref<CsiVolume> volume = volume_of(state, claim);
  const Ref<Allocation> alloc = state.find<Allocation>(claim.alloc_id);
  if (!volume || !alloc) return std::nullopt;
  const Map<VolumeRequest>& requests = group_of(*alloc).volumes;
  const auto request = requests.find(claim.request);
  return volumes::merge_options(volume->mount_options,
                                request == requests.end() ? std::nullopt : request->second.mount_options);
}

}  // namespace berth::server
