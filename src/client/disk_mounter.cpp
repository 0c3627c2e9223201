#include "client/disk_mounter.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/log.hpp"
#include "base/text.hpp"
#include "volumes/retry.hpp"

namespace berth::client {
namespace {

using volumes::MountRecord;
using volumes::NodeAction;
using volumes::NodeStep;
using volumes::Progress;

// Each report is a write on the server, so a volume that merely fills up makes few.
bool differs_notably(const std::optional<VolumeUsage>& known, const VolumeUsage& now) {
  constexpr int64_t parts = 100;
  if (!known || known->total_bytes != now.total_bytes) return true;
  return std::abs(known->used_bytes - now.used_bytes) > now.total_bytes / parts ||
         std::abs(known->used_inodes - now.used_inodes) > now.total_inodes / parts;
}

std::optional<Duration> pause_length(const NodeStep& step, const csi::Failure& failure, int failures) {
  // The plugin cannot grow it while it is mounted. The next mount tries again.
  if (step.action == NodeAction::expand && failure.code == csi::Code::failed_precondition)
    return std::nullopt;
  const bool lets_go = step.action == NodeAction::unpublish || step.action == NodeAction::unstage;
  return volumes::pause_after(failure, failures,
                              lets_go ? volumes::Direction::releasing : volumes::Direction::taking);
}

}  // namespace

DiskMounter::DiskMounter(const Dependencies& dependencies, LocalStore& store, const NodePlugins& plugins,
                         Owner& owner, MountRecord record)
    : dependencies_(dependencies),
      store_(store),
      plugins_(plugins),
      owner_(owner),
      record_(volumes::after_reboot(std::move(record), dependencies.boot_id)) {
  examine_all();
}

// A directory without a record shows that the record was lost, and that the step is perhaps done.
void DiskMounter::add(const CsiGrant& grant) {
  if (const auto known = record_.publications.find(grant.claim_id); known != record_.publications.end()) {
    // An earlier release did not store these.
    volumes::Publication& publication = known->second;
    if (!publication.capability.access_mode.empty() || grant.is_doubted) return;
    publication.capability = grant.capability;
    publication.read_only = grant.read_only;
    return;
  }
  const auto has_trace = [this](const std::string& directory) {
    return dependencies_.mount_points->exists(host_dir() + "/" + directory);
  };
  if (record_.publications.empty() && has_trace(staging_directory(record_.attachment_id))) {
    record_.staging = Progress::making;
  }
  record_.publications[grant.claim_id] = {
      .alloc_id = grant.alloc_id,
      .request = grant.request,
      .volume_id = grant.volume_id,
      .generation = grant.generation,
      .progress = has_trace(target_directory(grant.claim_id)) ? Progress::making : Progress::absent,
      .capability = grant.capability,
      .read_only = grant.read_only,
  };
}

void DiskMounter::drop(const std::string& claim_id) {
  record_.publications.erase(claim_id);
  durably_released_.erase(claim_id);
  health_.erase(claim_id);
}

void DiskMounter::examine_all() {
  for (const auto& [id, publication] : record_.publications) {
    health_[id].is_to_be_examined = true;
  }
}

void DiskMounter::examine_before_start(const std::string& claim_id) {
  Health& health = health_[claim_id];
  health.is_to_be_examined = health.holds_up_start = true;
}

bool DiskMounter::is_released(const std::string& claim_id) const {
  return durably_released_.contains(claim_id);
}

bool DiskMounter::is_ready(const std::string& claim_id) const {
  const auto health = health_.find(claim_id);
  const bool is_in_doubt =
      health != health_.end() && (health->second.holds_up_start || health->second.is_silent);
  return record_.publications.at(claim_id).progress == Progress::made && !is_in_doubt;
}

std::string DiskMounter::host_dir() const {
  return dependencies_.csi_volumes_dir + "/" + record_.plugin_id;
}

std::string DiskMounter::host_path(const std::string& claim_id) const {
  return fmt::format("{}/{}{}", host_dir(), target_directory(claim_id), mount_leaf);
}

std::optional<NodePlugin> DiskMounter::plugin() const {
  return plugins_.node_plugin(record_.plugin_id, record_.unanswered_by);
}

volumes::MountSituation DiskMounter::situation() const {
  volumes::MountSituation situation{.has_predecessor = owner_.has_predecessor(record_)};
  if (const std::optional<NodePlugin> ready = plugin()) {
    situation.plugin = ready->info;
    situation.instance = ready->instance;
  }
  for (const auto& [id, publication] : record_.publications) {
    volumes::ClaimSituation& claim = situation.claims[id] = owner_.situation_of(id, publication.alloc_id);
    claim.is_to_be_examined = health_.contains(id) && health_.at(id).is_to_be_examined;
  }
  return situation;
}

MountStatus DiskMounter::status_of(const std::string& claim_id) const {
  const volumes::ClaimSituation claim =
      owner_.situation_of(claim_id, record_.publications.at(claim_id).alloc_id);
  MountStatus status{.step = volumes::step_shown(record_, claim_id, claim),
                     .expanded_to = record_.expanded_to};
  if (const auto health = health_.find(claim_id); health != health_.end()) {
    status.ailment = health->second.ailment.empty() ? health->second.lasting_ailment : health->second.ailment;
    status.usage = health->second.usage;
  }
  const bool is_mounted = status.step == MountStep::published;
  for (const auto& [step, pause] : pauses_) {
    const bool is_shared = step.action == NodeAction::stage || step.action == NodeAction::unstage;
    const bool is_given_up = claim.is_over && step.action >= NodeAction::stage && record_.unanswered != step;
    if (!is_given_up && (is_shared ? !is_mounted : step.claim_id == claim_id)) status.setback = pause.setback;
  }
  if (is_mounted || status.step == MountStep::released) return status;
  if (!plugin()) {
    status.waits_for = fmt::format("the plugin {} is not ready on the node", quote(record_.plugin_id));
    status.setback.next_retry.reset();
  } else if (claim.standing == volumes::Standing::unconfirmed && !claim.is_over) {
    const CsiGrant* grant = owner_.find_grant(claim_id);
    status.waits_for =
        grant != nullptr ? grant->waits_for : "no server has confirmed the claim since the agent started";
  } else if (claim.lacks_lease && !claim.is_over) {
    status.waits_for = "the node's lease has run out";
  }
  return status;
}

void DiskMounter::advance() {
  if (!is_busy_) {
    const volumes::MountSituation now = situation();
    if (now.plugin && record_.external_node_id.empty()) record_.external_node_id = now.plugin->id;
    record_ = volumes::release_claims(std::move(record_), now);
    const std::vector<NodeStep> due = volumes::due_steps(record_, now);
    std::erase_if(pauses_, [&](const auto& entry) {
      const NodeStep& step = entry.first;
      return step.claim_id.empty()
                 ? record_.staging == Progress::absent
                 : !now.claims.contains(step.claim_id) || record_.publications.at(step.claim_id).released;
    });
    const auto next = std::ranges::find_if(
        due, [&](const NodeStep& step) { return !pauses_.contains(step) || pauses_.at(step).is_over; });
    if (next != due.end()) begin(*next, now.instance);
  }
  save();
  report();
  owner_.on_progress(*this);
}

void DiskMounter::save() {
  if (record_ == written_) return;
  written_ = record_;
  store_.save_mounts(record_);
  std::set<std::string> released;
  for (const auto& [id, publication] : record_.publications) {
    if (publication.released && !is_released(id)) released.insert(id);
  }
  if (released.empty()) return;
  store_.when_durable(lifetime_.guard([this, released] {
    for (const std::string& id : released) {
      if (record_.publications.contains(id)) durably_released_.insert(id);
    }
    advance();
  }));
}

// The server acts only on a release, so only that waits for the disk.
void DiskMounter::report() {
  for (const auto& [id, publication] : record_.publications) {
    if (!publication.released || is_released(id))
      owner_.on_status({id, publication.generation, status_of(id)});
  }
}

void DiskMounter::begin(const NodeStep& step, const std::string& instance) {
  is_busy_ = true;
  const MountRecord earlier = std::exchange(record_, volumes::before_step(record_, step, instance));
  auto proceed = lifetime_.guard([this, step, instance, earlier] { call(step, instance, earlier); });
  if (step.action == NodeAction::examine) return dependencies_.executor.post(std::move(proceed));
  save();
  store_.when_durable(std::move(proceed));
}

void DiskMounter::call(const NodeStep& step, const std::string& instance, const MountRecord& earlier) {
  StepOrder order{.step = step,
                  .attachment_id = record_.attachment_id,
                  .external_id = record_.external_id,
                  .host_dir = host_dir(),
                  .plugin = plugin()};
  if (step.action == NodeAction::unpublish) order.publication = record_.publications.at(step.claim_id);
  if (const CsiGrant* grant = owner_.find_grant(step.claim_id)) order.grant = *grant;
  // A call that may still be running gets its answer first.
  order.needs_staging_mount = record_.is_staged_by_mount && !earlier.unanswered;

  // The plugin, the grant or the lease may have gone while the intent was being saved.
  const bool needs_grant = step.action >= NodeAction::stage;
  const bool has_grant = order.grant.generation > 0 && order.grant.step != ClaimStep::revoked &&
                         !order.grant.is_doubted &&
                         !owner_.situation_of(step.claim_id, order.grant.alloc_id).lacks_lease;
  const bool has_plugin = order.plugin && order.plugin->instance == instance;
  if (step.action != NodeAction::examine && (!has_plugin || (needs_grant && !has_grant))) {
    record_ =
        volumes::after_step(std::move(record_), earlier, step, csi::Failure{.reach = csi::Reach::not_sent});
    is_busy_ = false;
    return advance();
  }
  if (step.action == NodeAction::expand && order.plugin && !order.plugin->info.supports_expand) {
    return conclude(order, earlier, {});
  }
  // A start does not wait for the plugin's statistics.
  if (step.action == NodeAction::examine && health_[step.claim_id].holds_up_start) order.plugin.reset();
  perform(order, dependencies_, lifetime_.guard([this, order, earlier](const StepResult& result) {
    conclude(order, earlier, result);
  }));
}

void DiskMounter::conclude(const StepOrder& order, const MountRecord& earlier, const StepResult& result) {
  const NodeStep& step = order.step;
  is_busy_ = false;
  record_ = volumes::after_step(std::move(record_), earlier, step, result.failure);
  if (result.failure) {
    pause(step, result);
  } else {
    pauses_.erase(step);
  }
  if (result.is_staged_by_mount) record_.is_staged_by_mount = true;
  if (record_.staging == Progress::absent) record_.is_staged_by_mount = false;
  if (step.action == NodeAction::expand && !result.failure) {
    record_.expanded_to = order.grant.expand_to;
    examine_all();
  }
  if (result.finding) take_in(step.claim_id, *result.finding, result.ailment);
  advance();
}

void DiskMounter::take_in(const std::string& claim_id, const MountFinding& finding,
                          const std::string& ailment) {
  using State = MountFinding::State;
  Health& health = health_[claim_id];
  const volumes::Publication& publication = record_.publications.at(claim_id);
  const bool was_mounted = publication.progress == Progress::made;
  const std::string known =
      std::exchange(health.ailment, finding.state == State::silent ? finding.problem : ailment);
  if (!health.ailment.empty() && health.ailment != known) owner_.on_ailment(publication, health.ailment);
  if (finding.usage && differs_notably(health.usage, *finding.usage)) health.usage = finding.usage;
  health.is_silent = was_mounted && finding.state == State::silent;

  if (finding.state == State::dead) {
    if (was_mounted) {
      health.lasting_ailment = fmt::format(
          "{}; it is mounted afresh for tasks that start from now on, so restart the running ones "
          "with `berth alloc restart {}`",
          finding.problem, short_id(publication.alloc_id));
      owner_.on_ailment(publication, health.lasting_ailment);
    }
    record_ = volumes::after_dying(std::move(record_), claim_id);
    examine_all();
  } else if (finding.state == State::bare && was_mounted) {
    record_ = volumes::after_vanishing(std::move(record_), claim_id);
  } else if (finding.state == State::mounted && health.holds_up_start) {
    health.lasting_ailment.clear();
    health.holds_up_start = false;
  }
  health.is_to_be_examined = false;
}

void DiskMounter::pause(const NodeStep& step, const StepResult& result) {
  const csi::Failure failure = result.failure.value_or(csi::Failure());
  log::warn("client: disk {}: {}", quote(record_.external_id.text), quote(result.error));
  Pause& pause = pauses_[step];
  pause = {.setback = {.error = result.error, .failures = pause.setback.failures + 1}};
  if (const std::optional<Duration> length = pause_length(step, failure, pause.setback.failures)) {
    pause.setback.next_retry = dependencies_.executor.wall_time() + *length;
    pause.timer = dependencies_.executor.after(*length, [this, step] {
      pauses_.at(step).is_over = true;
      advance();
    });
  } else if (step.action != NodeAction::expand) {
    pause.setback.error += volumes::not_repeated;
  }
}

}  // namespace berth::client
