#include "server/fencing.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/text.hpp"
#include "server/evaluations.hpp"
#include "server/nodes.hpp"
#include "volumes/waiting.hpp"

namespace berth::server {
namespace {

struct NamedNode {
  std::string id;
  std::string name;
};

// ID to name, with the purged nodes that still have a volume.
std::map<std::string, std::string> known_nodes(const store::State& state) {
  std::map<std::string, std::string> names;
  for (const auto& [id, node] : state.table<Node>().rows()) {
    names.emplace(id, node->name);
  }
  for (const auto& [id, attachment] : state.table<CsiAttachment>().rows()) {
    names.emplace(attachment->node_id, attachment->node_name);
  }
  for (const auto& [id, absentee] : state.table<store::Absentee>().rows()) {
    names.emplace(id, absentee->name);
  }
  return names;
}

Result<NamedNode> find_node(const store::State& state, const std::string& text) {
  if (text.empty()) return invalid("name the node, by its ID or its name");
  std::map<std::string, std::string> matches = known_nodes(state);
  std::erase_if(matches,
                [&](const auto& node) { return !node.first.starts_with(text) && node.second != text; });
  if (matches.empty()) return not_found("no node has the ID or the name {}", quote(text));
  if (matches.size() > 1) {
    constexpr size_t most_listed = 10;
    return invalid("{} matches {}; give one's whole ID: {}", quote(text),
                   count_of(std::ssize(matches), "node"),
                   join(matches | std::views::keys | std::views::take(most_listed), ", "));
  }
  return NamedNode{matches.begin()->first, matches.begin()->second};
}

bool is_up(const Ref<Node>& node) {
  return node && node->status == NodeStatus::ready;
}

// Whether the claim was the node's to release.
bool revoke(Edit& edit, CsiClaim claim) {
  if (claim.step != ClaimStep::granted && claim.step != ClaimStep::withdrawn) return false;
  claim.step = ClaimStep::revoked;
  // Its `disconnect` block has nothing to wait for any more.
  const Ref<Allocation> alloc = edit.state().find<Allocation>(claim.alloc_id);
  if (alloc && alloc->disconnected_at)
    ensure_evaluation(edit, draft_evaluation(edit, *alloc->job, Trigger::node_update));
  edit.put(std::move(claim));
  return true;
}

// Its tasks are gone, and its node's plugin is missing or keeps failing to undo the mount.
bool is_stuck(const CsiClaim& claim) {
  const MountStatus& mount = claim.mount;
  const bool is_letting_go = mount.step == MountStep::unpublishing || mount.step == MountStep::unstaging;
  return claim.step == ClaimStep::withdrawn && is_letting_go &&
         (mount.setback.failures > 0 || !mount.waits_for.empty());
}

Error still_held(const CsiClaim& claim) {
  const char* advice =
      claim.step == ClaimStep::withdrawn ? "the detach follows by itself" : "stop that first";
  if (is_stuck(claim)) advice = "Berth keeps trying. If you have unmounted it there, repeat this with -force";
  return make_error(ErrorKind::conflict, "volume {} is not detached from a node that is up, and {}; {}",
                    quote(claim.volume_id.text), volumes::waiting_for(claim, true), advice);
}

Result<std::string> hurry_detach(Edit& edit, const Ref<CsiAttachment>& attachment, bool force) {
  const std::string volume = quote(attachment->volume_id.text);
  const std::string node = quote(attachment->node_name);
  const bool is_going_well = attachment->setback.failures == 0 && attachment->waits_for.empty();
  if (is_going_well) return fmt::format("Volume {} is being detached from node {}", volume, node);
  if (!force) {
    return make_error(
        ErrorKind::conflict,
        "volume {} is not free yet, since {}; Berth keeps trying. If you have detached it at the "
        "provider, repeat this with -force",
        volume, volumes::waiting_for(*attachment));
  }
  edit.erase(attachment);
  return fmt::format("Berth has forgotten that volume {} was attached to node {}, and will not detach it",
                     volume, node);
}

}  // namespace

size_t fence_claims(Edit& edit, const std::string& node_id, const std::string& node_name, FenceMeans means,
                    const ClaimFilter& is_meant) {
  std::set<std::string> disks;
  for (const Ref<CsiClaim>& claim : edit.state().csi_claims_by_node().list(node_id)) {
    if (is_meant(edit.state(), *claim) && revoke(edit, *claim)) disks.insert(store::disk_key(*claim));
  }
  // A lease does not bind every allocation, so only a machine that is off need not report after a restore.
  const Ref<store::Absentee> absentee = edit.state().find<store::Absentee>(node_id);
  if (absentee && means != FenceMeans::time) edit.erase(absentee);
  if (!disks.empty()) note_fence(edit, node_id, node_name, means, disks.size());
  return disks.size();
}

Result<std::string> fence_node(Edit& edit, const std::string& node,
                               const std::function<bool(const std::string& node_id)>& is_connected) {
  const Result<NamedNode> found = find_node(edit.state(), node);
  if (!found) return found.error();
  const Ref<Node> record = edit.state().find<Node>(found->id);
  if (is_up(record) && is_connected(found->id)) {
    return make_error(
        ErrorKind::conflict,
        "node {} is still connected, so it cannot be off; drain it to move its volumes, or wait "
        "until it is marked down",
        quote(found->name));
  }
  if (record && record->status != NodeStatus::down) mark_node_down(edit, *record);
  const bool was_awaited = edit.state().find<store::Absentee>(found->id) != nullptr;
  const size_t disks = fence_claims(edit, found->id, found->name, FenceMeans::word,
                                    [](const store::State&, const CsiClaim&) { return true; });
  if (was_awaited) {
    return fmt::format(
        "Node {} is fenced on your word that the machine is off; no volume waits for its report",
        quote(found->name));
  }
  if (disks == 0) return fmt::format("Node {} holds no volume", quote(found->name));
  return fmt::format("Node {} is fenced on your word that the machine is off; {} will be detached from it",
                     quote(found->name), count_of(static_cast<int64_t>(disks), "volume"));
}

Result<std::string> detach_volume(Edit& edit, const CsiVolume& volume, const std::string& node, bool force) {
  const store::State& state = edit.state();
  const Result<NamedNode> found = find_node(state, node);
  if (!found) return found.error();
  const std::string disk = store::disk_key(volume);

  const bool is_down = !is_up(state.find<Node>(found->id));
  bool has_revoked = false;
  for (const Ref<CsiClaim>& claim : state.csi_claims_by_disk().list(disk)) {
    if (claim->node_id != found->id || !holds_disk(*claim)) continue;
    const bool may_revoke = is_down || (force && is_stuck(*claim));
    if (!may_revoke || !revoke(edit, *claim)) return still_held(*claim);
    has_revoked = true;
  }
  if (has_revoked && !is_down) {
    return fmt::format("Volume {} is being detached from node {} on your word that it is unmounted there",
                       quote(volume.id.text), quote(found->name));
  }
  if (has_revoked) {
    note_fence(edit, found->id, found->name, FenceMeans::word, 1);
    return fmt::format(
        "Node {} is down, so volume {} is being detached on your word that nothing there uses it any more",
        quote(found->name), quote(volume.id.text));
  }
  for (const Ref<CsiAttachment>& attachment : state.attachments_by_disk().list(disk)) {
    if (attachment->node_id == found->id && attachment->step != AttachStep::detached) {
      return hurry_detach(edit, attachment, force);
    }
  }
  return fmt::format("Volume {} is not attached to node {}", quote(volume.id.text), quote(found->name));
}

}  // namespace berth::server
