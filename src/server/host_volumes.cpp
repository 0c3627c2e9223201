#include "server/host_volumes.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "model/volume_rules.hpp"
#include "scheduler/volume_placement.hpp"
#include "server/evaluations.hpp"
#include "server/nodes.hpp"

namespace berth::server {
namespace {

Status keep_what_applies(HostVolume& volume, VolumeOrigin origin) {
  if (origin == VolumeOrigin::created) {
    volume.host_path.clear();
    volume.capacity_bytes = 0;
    if (volume.plugin_id.empty() && volume.id.empty()) volume.plugin_id = built_in_volume_plugin;
    return {};
  }
  volume.plugin_id.clear();
  volume.constraints.clear();
  if (volume.node_id.empty() && volume.id.empty()) return invalid("to register a volume, give its node_id");
  if (!volume.host_path.starts_with('/')) return invalid("to register a volume, give its absolute host_path");
  if (volume.capacity_bytes > 0 && volume.capacity_bytes < volume.requested_capacity_min_bytes) {
    return invalid("capacity is less than capacity_min");
  }
  return {};
}

Status check_users(const store::State& state, const HostVolume& stored, const HostVolume& wanted) {
  for (const Ref<Allocation>& alloc : users_of(state, stored)) {
    bool is_served = wanted.host_path == stored.host_path;
    for (const VolumeGrant& grant : alloc->allocated_resources->shared.volumes) {
      if (grant.id != stored.id) continue;
      is_served &= satisfies(wanted.requested_capabilities, group_of(*alloc).volumes.at(grant.request));
    }
    if (is_served) continue;
    return make_error(ErrorKind::conflict,
                      "allocation {} uses volume {}, so its host_path and the capability in use must stay",
                      short_id(alloc->id), quote(stored.name));
  }
  return {};
}

Status check_size(const HostVolume& stored, const HostVolume& wanted) {
  for (const int64_t bytes : {wanted.requested_capacity_max_bytes, wanted.capacity_bytes}) {
    if (bytes > 0 && bytes < stored.capacity_bytes) {
      return invalid("volume {} has {} bytes, and cannot shrink", quote(stored.name), stored.capacity_bytes);
    }
  }
  return {};
}

Result<HostVolume> merge(const store::State& state, const HostVolume& stored, HostVolume wanted,
                         VolumeOrigin origin) {
  if (stored.deleting || stored.state == HostVolumeState::pending) {
    return make_error(ErrorKind::conflict, "volume {} is still being {}", quote(stored.name),
                      stored.deleting ? "deleted" : "made");
  }
  if (stored.plugin_id.empty() != (origin == VolumeOrigin::registered)) {
    return invalid("volume {} is updated as it was made, with `volume {}`", quote(stored.name),
                   stored.plugin_id.empty() ? "register" : "create");
  }
  if (wanted.node_pool == "all") wanted.node_pool.clear();
  for (const auto& [name, field] : {std::pair("name", &HostVolume::name),
                                    {"plugin_id", &HostVolume::plugin_id},
                                    {"node_id", &HostVolume::node_id},
                                    {"node_pool", &HostVolume::node_pool}}) {
    if ((wanted.*field).empty()) wanted.*field = stored.*field;
    if (wanted.*field != stored.*field) {
      return invalid("a volume's {} cannot change; it is {}", name, quote(stored.*field));
    }
  }
  if (wanted.host_path.empty()) wanted.host_path = stored.host_path;
  if (wanted.capacity_bytes == 0) wanted.capacity_bytes = stored.capacity_bytes;
  Status allowed = check_size(stored, wanted);
  if (allowed) allowed = check_users(state, stored, wanted);
  if (!allowed) return allowed.error();
  wanted.state = stored.state;
  wanted.create_index = stored.create_index;
  wanted.create_time = stored.create_time;
  return wanted;
}

// Empty if nothing keeps jobs from it.
std::string hindrance(const HostVolume& volume, const Node* node) {
  if (volume.deleting) return "it is being deleted";
  if (node == nullptr) return "its node has left the cluster";
  if (node->status != NodeStatus::ready) return "its node is down";
  if (const auto broken = node->broken_volumes.find(volume.id); broken != node->broken_volumes.end()) {
    return "its node cannot restore it: " + broken->second;
  }
  const auto namesake = node->host_volumes.find(volume.name);
  const bool is_hidden = namesake != node->host_volumes.end() && namesake->second.id.empty();
  return is_hidden ? "its node has a host_volume block of the same name" : "";
}

void settle_node(Edit& edit, const std::string& node_id) {
  const Ref<Node> node = edit.state().find<Node>(node_id);
  Map<HostVolumeInfo> offered = node ? node->host_volumes : Map<HostVolumeInfo>();
  std::erase_if(offered, [](const auto& entry) { return !entry.second.id.empty(); });
  for (const Ref<HostVolume>& stored : edit.state().volumes_by_node().list(node_id)) {
    HostVolume volume = *stored;
    volume.state_description = hindrance(volume, node.get());
    if (volume.state != HostVolumeState::pending) {
      volume.state = volume.state_description.empty() ? HostVolumeState::ready : HostVolumeState::unavailable;
    }
    if (volume.state == HostVolumeState::ready) {
      offered[volume.name] = {.name = volume.name,
                              .path = volume.host_path,
                              .id = volume.id,
                              .namespace_ = volume.namespace_,
                              .capabilities = volume.requested_capabilities};
    }
    if (volume != *stored) edit.put(std::move(volume));
  }
  if (!node || offered == node->host_volumes) return;
  Node changed = *node;
  changed.host_volumes = std::move(offered);
  evaluate_node(edit, *edit.put(std::move(changed)));
}

void claim_sticky_volumes(Edit& edit, const Allocation& alloc) {
  if (runs_on_every_node(*alloc.job)) return;
  for (const VolumeGrant& grant : alloc.allocated_resources->shared.volumes) {
    if (grant.id.empty() || !group_of(alloc).volumes.at(grant.request).sticky) continue;
    const auto& claims = edit.state().claims_by_job().of(store::owner_key(alloc));
    const auto held = std::ranges::find_if(claims, [&](const Ref<HostVolumeClaim>& claim) {
      return claim->task_group_name == alloc.task_group && claim->volume_name == grant.name &&
             claim->alloc_index == index_of(alloc);
    });
    HostVolumeClaim claim = held != claims.end() ? **held
                                                 : HostVolumeClaim{.id = edit.new_id(),
                                                                   .namespace_ = alloc.namespace_,
                                                                   .job_id = alloc.job_id,
                                                                   .task_group_name = alloc.task_group,
                                                                   .volume_name = grant.name,
                                                                   .alloc_index = index_of(alloc)};
    claim.alloc_id = alloc.id;
    claim.volume_id = grant.id;
    edit.put(std::move(claim));
  }
}

void settle_host_claims(Edit& edit) {
  const store::State& state = edit.state();
  for (const auto& [id, before, after] : edit.changes().of<Allocation>()) {
    if (!before && after->allocated_resources) claim_sticky_volumes(edit, *after);
  }
  for (const auto& [key, before, after] : edit.changes().of<Job>()) {
    if (after) continue;
    for (const Ref<HostVolumeClaim>& claim : state.claims_by_job().list(key)) {
      edit.erase(claim);
    }
  }
  for (const auto& [id, before, after] : edit.changes().of<HostVolume>()) {
    if (after) continue;
    for (const Ref<HostVolumeClaim>& claim : state.claims_by_volume().list(id)) {
      release_claim(edit, claim);
    }
  }
}

}  // namespace

Result<HostVolume> admit_volume(const Context& context, HostVolume wanted, VolumeOrigin origin) {
  const store::State& state = context.state();
  Status valid = keep_what_applies(wanted, origin);
  if (valid) valid = complete_specification(wanted);
  if (!valid) return valid.error();
  if (!state.find<Namespace>(wanted.namespace_)) {
    return invalid("namespace {} does not exist", quote(wanted.namespace_));
  }
  wanted.state = HostVolumeState::pending;
  wanted.state_description.clear();
  wanted.deleting = false;
  wanted.create_index = 0;
  wanted.create_time = {};
  if (!wanted.id.empty()) {
    const Result<Ref<HostVolume>> stored = find_host_volume(state, wanted.id, wanted.namespace_);
    if (!stored) return invalid("{}; leave id out to make a new one", stored.error().message);
    return merge(state, **stored, std::move(wanted), origin);
  }
  const Result<Ref<Node>> node = scheduler::place_volume(state, wanted, context.settings.region);
  if (!node) return node.error();
  wanted.node_id = (*node)->id;
  wanted.node_pool = (*node)->node_pool;
  return wanted;
}

Result<Ref<HostVolume>> find_host_volume(const store::State& state, const std::string& id,
                                         const std::string& namespace_) {
  Ref<HostVolume> volume = state.find<HostVolume>(id);
  if (volume && (namespace_ == all_namespaces || namespace_ == volume->namespace_)) return volume;
  return not_found("volume not found: {} in namespace {}", quote(id), quote(namespace_));
}

std::vector<Ref<Allocation>> users_of(const store::State& state, const HostVolume& volume) {
  std::vector<Ref<Allocation>> users = state.allocations_by_node().list(volume.node_id);
  std::erase_if(users, [&](const Ref<Allocation>& alloc) {
    return has_ended(*alloc) ||
           std::ranges::count(alloc->allocated_resources->shared.volumes, volume.id, &VolumeGrant::id) == 0;
  });
  return users;
}

void release_claim(Edit& edit, const Ref<HostVolumeClaim>& claim) {
  const Ref<Job> job = edit.state().find<Job>(store::owner_key(*claim));
  edit.erase(claim);
  if (job && !is_stopped(*job)) ensure_evaluation(edit, draft_evaluation(edit, *job, Trigger::queued_allocs));
}

void settle_volumes(Edit& edit) {
  std::set<std::string> node_ids;
  for (const auto& [id, before, after] : edit.changes().of<Node>()) {
    for (const Ref<HostVolume>& volume : edit.state().volumes_by_node().list(id)) {
      if (!after && before->gc_volumes_on_node_gc) edit.erase(volume);
      node_ids.insert(id);
    }
  }
  for (const store::Change<HostVolume>& change : edit.changes().of<HostVolume>()) {
    node_ids.insert(change.latest().node_id);
  }
  for (const std::string& id : node_ids) {
    settle_node(edit, id);
  }
  settle_host_claims(edit);
}

}  // namespace berth::server
