#include "server/csi_grants.hpp"

#include "server/csi_claims.hpp"

namespace berth::server {
namespace {

CsiGrant grant_of(const store::State& state, const CsiClaim& claim) {
  CsiGrant grant{.claim_id = claim.id,
                 .alloc_id = claim.alloc_id,
                 .request = claim.request,
                 .volume_id = claim.volume_id,
                 .step = claim.step,
                 .waits_for = claim.waits_for,
                 .generation = claim.generation,
                 .attachment_id = claim.attachment_id,
                 .plugin_id = claim.plugin_id,
                 .external_id = claim.external_id,
                 .read_only = claim.read_only,
                 .is_doubted = claim.is_doubted,
                 .is_adopted = claim.is_adopted};
  const Ref<CsiAttachment> attachment = state.find<CsiAttachment>(claim.attachment_id);
  if (claim.generation == 0 || claim.step == ClaimStep::revoked || claim.is_adopted || !attachment)
    return grant;

  grant.capability = attachment->capability;
  grant.mount_options = mount_options_of(state, claim);
  grant.publish_context = attachment->publish_context;
  const Ref<CsiVolume> volume = volume_of(state, claim);
  grant.secrets = volume ? volume->secrets : attachment->orphaned_secrets;
  if (volume) grant.context = volume->context;
  if (volume && !claim.read_only) grant.expand_to = volume->pending_node_capacity;
  return grant;
}

}  // namespace

std::vector<CsiGrant> grants_on(const store::State& state, const std::string& node_id) {
  std::vector<CsiGrant> grants;
  for (const Ref<CsiClaim>& claim : state.csi_claims_by_node().of(node_id)) {
    grants.push_back(grant_of(state, *claim));
  }
  return grants;
}

std::map<std::string, GrantNews> grant_news(const store::State& state, const store::ChangeSet& changes) {
  std::map<std::string, std::string> node_of;  // By claim.
  const auto add_claims_on = [&](const std::string& disk) {
    for (const Ref<CsiClaim>& claim : state.csi_claims_by_disk().of(disk)) {
      node_of[claim->id] = claim->node_id;
    }
  };
  for (const auto& [id, before, after] : changes.of<CsiClaim>()) {
    const bool is_echo = before && after && before->step == after->step &&
                         before->waits_for == after->waits_for && before->is_doubted == after->is_doubted;
    if (!is_echo) node_of[id] = (after ? after : before)->node_id;
  }
  for (const auto& [id, before, after] : changes.of<CsiAttachment>()) {
    if (before && after && before->publish_context != after->publish_context)
      add_claims_on(store::disk_key(*after));
  }
  for (const store::Change<CsiVolume>& change : changes.of<CsiVolume>()) {
    if (change.after) add_claims_on(store::disk_key(*change.after));
  }

  std::map<std::string, GrantNews> news;
  for (const auto& [id, node_id] : node_of) {
    if (const Ref<CsiClaim> claim = state.find<CsiClaim>(id)) {
      news[node_id].changed.push_back(grant_of(state, *claim));
    } else {
      news[node_id].removed.push_back(id);
    }
  }
  return news;
}

}  // namespace berth::server
