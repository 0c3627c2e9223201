#include "client/mounts.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "client/stray_directories.hpp"
#include "client/task_events.hpp"

namespace berth::client {
namespace {

using volumes::MountRecord;
using volumes::Standing;

constexpr Duration examination_interval = 15s;

bool holds_anything(const MountRecord& record) {
  return std::ranges::any_of(record.publications, [](const auto& entry) { return !entry.second.released; });
}

bool is_same_disk(const MountRecord& one, const MountRecord& other) {
  return one.external_id == other.external_id && one.plugin_id == other.plugin_id;
}

std::string trouble_in(const MountStatus& status) {
  if (!status.waits_for.empty()) return status.waits_for;
  return status.setback.error.empty() ? status.ailment : status.setback.error;
}

}  // namespace

Mounts::Mounts(const Dependencies& dependencies, LocalStore& store, NodePlugins& plugins, Callbacks callbacks)
    : dependencies_(dependencies),
      store_(store),
      plugins_(plugins),
      callbacks_(std::move(callbacks)),
      watch_(plugins.watch([this](const std::string& plugin_id) { on_plugin_changed(plugin_id); })) {}

void Mounts::restore(std::vector<MountRecord> records) {
  for (MountRecord& record : records) {
    DiskMounter& mounter = add_mounter(std::move(record));
    for (const auto& [id, publication] : mounter.record().publications) {
      claims_[publication.alloc_id][publication.request] = {id, &mounter};
    }
  }
}

DiskMounter& Mounts::add_mounter(MountRecord record) {
  if (!examination_) examine_periodically();
  std::unique_ptr<DiskMounter>& slot = mounters_[record.attachment_id];
  DiskMounter::Owner& owner = *this;
  slot = std::make_unique<DiskMounter>(dependencies_, store_, plugins_, owner, std::move(record));
  return *slot;
}

void Mounts::assign(const protocol::Assignments& assignments) {
  std::set<std::string> removed(assignments.removed_grants.begin(), assignments.removed_grants.end());
  const bool is_first_list = assignments.complete && !std::exchange(heard_all_, true);
  if (assignments.complete) {
    for (const auto& [id, grant] : grants_) {
      removed.insert(id);
    }
  }
  // All are taken in before any is acted on, so that a newcomer counts before its neighbour leaves.
  std::set<std::string> affected;
  for (const CsiGrant& grant : assignments.grants) {
    take_in(grant);
    removed.erase(grant.claim_id);
    affected.insert(grant.alloc_id);
  }
  for (const std::string& id : removed) {
    if (const CsiGrant* grant = find_grant(id)) affected.insert(grant->alloc_id);
    forget_grant(id);
  }
  if (is_first_list) look_for_strays();
  if (assignments.complete) advance_all();
  for (const std::string& alloc_id : affected) {
    advance(alloc_id);
  }
}

std::vector<protocol::HeldDisk> Mounts::held_disks() const {
  std::vector<protocol::HeldDisk> disks;
  for (const auto& [attachment_id, mounter] : mounters_) {
    const MountRecord& record = mounter->record();
    protocol::HeldDisk& disk = disks.emplace_back(
        protocol::HeldDisk{attachment_id, record.plugin_id, record.external_id, record.external_node_id});
    for (const auto& [id, publication] : record.publications) {
      disk.claims.push_back({.id = id,
                             .alloc_id = publication.alloc_id,
                             .request = publication.request,
                             .volume_id = publication.volume_id,
                             .generation = publication.generation,
                             .capability = publication.capability,
                             .read_only = publication.read_only,
                             .is_released = mounter->is_released(id)});
    }
  }
  return disks;
}

void Mounts::look_for_strays() const {
  std::vector<MountRecord> records;
  records.reserve(mounters_.size());
  for (const auto& [id, mounter] : mounters_) {
    records.push_back(mounter->record());
  }
  sweep_stray_directories(dependencies_, records);
}

void Mounts::take_in(CsiGrant grant) {
  // The server cannot give its arguments again, and a call that got no answer is repeated with them.
  if (const CsiGrant* known = find_grant(grant.claim_id); known != nullptr && grant.is_adopted) {
    grant.capability = known->capability;
    grant.mount_options = known->mount_options;
    grant.context = known->context;
    grant.publish_context = known->publish_context;
    grant.secrets = known->secrets;
  }
  const bool has_changed = std::exchange(grants_[grant.claim_id], grant) != grant;
  Claim& claim = claims_[grant.alloc_id][grant.request];
  claim.id = grant.claim_id;
  if (grant.generation == 0) return;

  const auto known = mounters_.find(grant.attachment_id);
  claim.mounter = known != mounters_.end()
                      ? known->second.get()
                      : &add_mounter({grant.attachment_id, grant.plugin_id, grant.external_id});
  claim.mounter->add(grant);
  if (has_changed) claim.mounter->end_pauses();
}

// One that was granted stays until its mounter has released it.
void Mounts::forget_grant(const std::string& claim_id) {
  const auto grant = grants_.extract(claim_id);
  if (grant && grant.mapped().generation == 0) forget_claim(grant.mapped().alloc_id, grant.mapped().request);
}

void Mounts::forget_claim(const std::string& alloc_id, const std::string& request) {
  claims_[alloc_id].erase(request);
  if (claims_[alloc_id].empty()) claims_.erase(alloc_id);
}

const Mounts::Claims& Mounts::claims_of(const std::string& alloc_id) const {
  static const Claims none;
  const auto found = claims_.find(alloc_id);
  return found == claims_.end() ? none : found->second;
}

void Mounts::advance(const std::string& alloc_id) {
  for (const auto& [request, claim] : claims_of(alloc_id)) {
    touch(alloc_id);
    if (claim.mounter != nullptr) claim.mounter->advance();
  }
}

void Mounts::release_soon(const std::string& alloc_id) {
  if (claims_.contains(alloc_id))
    dependencies_.executor.post(lifetime_.guard([this, alloc_id] { advance(alloc_id); }));
}

void Mounts::advance_all() {
  for (const auto& [id, mounter] : mounters_) {
    mounter->advance();
  }
}

std::optional<std::string> Mounts::wait_of(const Allocation& alloc) const {
  std::optional<std::string> wait;
  const Claims& claims = claims_of(alloc.id);
  for (const auto& [label, request] : group_of(alloc).volumes) {
    if (request.type != "csi") continue;
    const auto found = claims.find(label);
    if (found == claims.end()) {
      wait = "";
      continue;
    }
    const auto& [id, mounter] = found->second;
    if (mounter != nullptr && mounter->is_ready(id)) continue;
    const VolumeId& volume =
        mounter != nullptr ? mounter->record().publications.at(id).volume_id : grants_.at(id).volume_id;
    const std::string reason =
        mounter != nullptr ? trouble_in(mounter->status_of(id)) : grants_.at(id).waits_for;
    if (!reason.empty()) return fmt::format("Waiting for volume {}: {}", quote(volume.text), reason);
    wait = "";
  }
  return wait;
}

bool Mounts::is_revoked(const std::string& alloc_id) const {
  return std::ranges::any_of(claims_of(alloc_id), [&](const auto& entry) {
    const Claim& claim = entry.second;
    return claim.mounter != nullptr && !claim.mounter->record().publications.at(claim.id).released &&
           situation_of(claim.id, alloc_id).standing == Standing::revoked;
  });
}

bool Mounts::has_record_of(const std::string& alloc_id) const {
  return std::ranges::any_of(claims_of(alloc_id),
                             [](const auto& entry) { return entry.second.mounter != nullptr; });
}

bool Mounts::is_idle() const {
  return std::ranges::none_of(mounters_,
                              [](const auto& entry) { return holds_anything(entry.second->record()); });
}

Subscription Mounts::await(Ref<Allocation> alloc, std::function<void()> ready) {
  const std::string alloc_id = alloc->id;
  waiters_[++last_waiter_] = {std::move(alloc), std::move(ready)};
  for (const auto& [request, claim] : claims_of(alloc_id)) {
    if (claim.mounter != nullptr) claim.mounter->examine_before_start(claim.id);
  }
  advance(alloc_id);
  return Subscription(lifetime_.guard([this, id = last_waiter_] { waiters_.erase(id); }));
}

std::string Mounts::path_of(const std::string& alloc_id, const std::string& request) const {
  const Claims& claims = claims_of(alloc_id);
  const auto claim = claims.find(request);
  if (claim == claims.end() || claim->second.mounter == nullptr) return "";
  return claim->second.mounter->host_path(claim->second.id);
}

const CsiGrant* Mounts::find_grant(const std::string& claim_id) const {
  const auto found = grants_.find(claim_id);
  return found == grants_.end() ? nullptr : &found->second;
}

volumes::ClaimSituation Mounts::situation_of(const std::string& claim_id, const std::string& alloc_id) const {
  volumes::ClaimSituation situation{.is_over = callbacks_.is_over(alloc_id),
                                    .lacks_lease = callbacks_.lacks_lease(alloc_id),
                                    .is_vacated = callbacks_.is_vacated(alloc_id)};
  if (const CsiGrant* grant = find_grant(claim_id)) {
    if (!grant->is_doubted) situation.standing = Standing::granted;
    if (grant->step == ClaimStep::revoked) situation.standing = Standing::revoked;
    situation.expand_to = grant->expand_to;
  } else if (heard_all_) {
    situation.standing = Standing::revoked;
  }
  return situation;
}

// The server opens an attachment only once the last is gone, so a predecessor is one that it has revoked.
bool Mounts::has_predecessor(const MountRecord& record) const {
  return std::ranges::any_of(mounters_, [&](const auto& entry) {
    const MountRecord& other = entry.second->record();
    return &other != &record && is_same_disk(other, record) && holds_anything(other);
  });
}

void Mounts::on_progress(const DiskMounter& mounter) {
  for (const auto& [id, publication] : mounter.record().publications) {
    touch(publication.alloc_id);
  }
}

void Mounts::on_status(const protocol::MountReport& report) {
  if (grants_.contains(report.id)) callbacks_.report(report);
}

void Mounts::on_ailment(const volumes::Publication& publication, const std::string& ailment) {
  const TaskEvent event = events::volume_ailing(publication.volume_id.text, ailment);
  dependencies_.executor.post(
      lifetime_.guard([this, alloc_id = publication.alloc_id, event] { callbacks_.note(alloc_id, event); }));
}

// Its mounts may have died with the last instance.
void Mounts::on_plugin_changed(const std::string& plugin_id) {
  for (const auto& [id, mounter] : mounters_) {
    if (mounter->record().plugin_id != plugin_id) continue;
    mounter->end_pauses();
    mounter->examine_all();
    mounter->advance();
  }
}

void Mounts::examine_periodically() {
  examination_ = dependencies_.executor.after(examination_interval, [this] {
    examination_.reset();
    if (!mounters_.empty()) examine_periodically();
    for (const auto& [id, mounter] : mounters_) {
      mounter->examine_all();
      mounter->advance();
    }
  });
}

void Mounts::touch(const std::string& alloc_id) {
  if (touched_.empty()) dependencies_.executor.post(lifetime_.guard([this] { tidy(); }));
  touched_.insert(alloc_id);
}

void Mounts::tidy() {
  const std::set<std::string> touched = std::exchange(touched_, {});
  std::set<std::string> attachments;
  for (const std::string& alloc_id : touched) {
    for (const auto& [request, claim] : claims_of(alloc_id)) {
      if (claim.mounter != nullptr) attachments.insert(claim.mounter->record().attachment_id);
    }
    callbacks_.changed(alloc_id);
  }
  for (const std::string& id : attachments) {
    drop_finished(id);
  }
  // One at a time, since each may add or cancel others.
  const auto is_served = [&](const auto& entry) {
    const Allocation& alloc = *entry.second.alloc;
    return touched.contains(alloc.id) && !wait_of(alloc) && !is_revoked(alloc.id);
  };
  for (auto at = std::ranges::find_if(waiters_, is_served); at != waiters_.end();
       at = std::ranges::find_if(waiters_, is_served)) {
    waiters_.extract(at).mapped().ready();
  }
}

// A released claim is remembered until the server has dropped it, so that its grant can never be used again.
void Mounts::drop_finished(const std::string& attachment_id) {
  DiskMounter& mounter = *mounters_.at(attachment_id);
  const MountRecord before = mounter.record();
  for (const auto& [id, publication] : before.publications) {
    if (!mounter.is_released(id) || !heard_all_ || grants_.contains(id)) continue;
    mounter.drop(id);
    callbacks_.forget_report(id);
    forget_claim(publication.alloc_id, publication.request);
  }
  if (mounter.record() == before) return;
  if (!mounter.record().publications.empty()) return mounter.advance();

  store_.erase_mounts(attachment_id);
  mounters_.erase(attachment_id);
  for (const auto& [id, successor] : mounters_) {
    if (is_same_disk(successor->record(), before)) successor->advance();
  }
}

}  // namespace berth::client
