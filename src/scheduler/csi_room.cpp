#include "scheduler/csi_room.hpp"

#include <string_view>

namespace berth::scheduler {
namespace {

// 0 for no limit.
int64_t max_volumes(const Node& node, const std::string& plugin_id) {
  return node.csi_node_plugins.at(plugin_id).node_info->max_volumes;
}

bool is_shared_on_one_node(const CsiNeed& need) {
  return need.request->access_mode == "single-node-multi-writer";
}

// Whether the group's allocations may use the volume on several nodes, and should spread as usual.
bool is_shared_across_nodes(const VolumeRequest& request) {
  return request.access_mode.starts_with("multi-node-") && !request.per_alloc &&
         (request.read_only || request.access_mode != "multi-node-single-writer");
}

bool can_take_over(const CsiAttachment& attachment, const VolumeRequest& request) {
  if (attachment.step == AttachStep::detaching || attachment.step == AttachStep::detached) return false;
  return request.read_only || !attachment.read_only;
}

}  // namespace

Objection CsiRoom::to_adding(const CsiNeeds& needs, const Node& node, const Allocation* previous) {
  for (const CsiNeed& need : needs.all()) {
    if (is_shared_on_one_node(need)) {
      const Node* in_use = node_in_use(need.disk, previous);
      if (in_use != nullptr && in_use != &node) return need.when_used_elsewhere;
    }
    if (!has_slots_for(needs, node, need.volume->plugin_id)) return need.when_node_full;
  }
  return std::nullopt;
}

void CsiRoom::book(const CsiNeeds& needs, const Node& node) {
  for (const CsiNeed& need : needs.all()) {
    const std::string& plugin_id = need.volume->plugin_id;
    if (max_volumes(node, plugin_id) > 0) disks_on(node, plugin_id).insert(need.disk);
    if (is_shared_on_one_node(need)) users_of(need.disk).push_back({.node = &node});
  }
}

const Node* CsiRoom::attached_node(const CsiNeeds& needs, const Allocation* previous) const {
  const Node* found = nullptr;
  for (const CsiNeed& need : needs.all()) {
    const bool is_shared = is_shared_across_nodes(*need.request);
    if (is_shared && previous == nullptr) continue;
    for (const Ref<CsiAttachment>& attachment : state_.attachments_by_disk().of(need.disk)) {
      const bool is_home = previous != nullptr && previous->node_id == attachment->node_id;
      if ((is_shared && !is_home) || !can_take_over(*attachment, *need.request)) continue;
      const Node* node = state_.find<Node>(attachment->node_id).get();
      if (is_home) return node;
      if (found == nullptr) found = node;
    }
  }
  return found;
}

std::set<std::string>& CsiRoom::disks_on(const Node& node, const std::string& plugin_id) {
  const auto [entry, is_new] = disks_.try_emplace({&node, plugin_id});
  std::set<std::string>& disks = entry->second;
  const auto add = [&](const auto& records) {
    for (const auto& record : records) {
      if (record->plugin_id == plugin_id) disks.insert(store::disk_key(*record));
    }
  };
  if (is_new) {
    add(state_.csi_claims_by_node().of(node.id));
    add(state_.attachments_by_node().of(node.id));
  }
  return disks;
}

bool CsiRoom::has_slots_for(const CsiNeeds& needs, const Node& node, const std::string& plugin_id) {
  const int64_t limit = max_volumes(node, plugin_id);
  if (limit <= 0) return true;
  const std::set<std::string>& present = disks_on(node, plugin_id);
  std::set<std::string_view> added;
  for (const CsiNeed& need : needs.all()) {
    if (need.volume->plugin_id == plugin_id && !present.contains(need.disk)) added.insert(need.disk);
  }
  return added.empty() || std::ssize(present) + std::ssize(added) <= limit;
}

// Those on a node that is silent or draining are about to leave, and must not keep the disk there. Nor do
// those in another mode, since a newcomer waits for them wherever it is.
std::list<CsiRoom::User>& CsiRoom::users_of(const std::string& disk) {
  const auto [entry, is_new] = users_.try_emplace(disk);
  std::list<User>& users = entry->second;
  if (!is_new) return users;
  for (const Ref<CsiClaim>& claim : state_.csi_claims_by_disk().of(disk)) {
    if (claim->capability.access_mode != "single-node-multi-writer") continue;
    const Ref<Allocation> alloc = state_.find<Allocation>(claim->alloc_id);
    const Ref<Node> node = state_.find<Node>(claim->node_id);
    if (!alloc || is_terminal(*alloc) || !node || node->status != NodeStatus::ready || node->drain) continue;
    users.insert(holds_disk(*claim) ? users.begin() : users.end(), {claim->alloc_id, node.get()});
  }
  return users;
}

const Node* CsiRoom::node_in_use(const std::string& disk, const Allocation* previous) {
  std::list<User>& users = users_of(disk);
  for (auto user = users.begin(); user != users.end();) {
    if (is_stopping_(user->alloc_id)) {
      user = users.erase(user);
    } else if (previous != nullptr && user->alloc_id == previous->id) {
      ++user;
    } else {
      return user->node;
    }
  }
  return nullptr;
}

}  // namespace berth::scheduler
