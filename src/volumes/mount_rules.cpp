#include "volumes/mount_rules.hpp"

#include <algorithm>

namespace berth::volumes {
namespace {

// Whether `test(claim_id, publication)` holds for one that has not been released.
template <class Test>
bool any_claim(const MountRecord& record, Test test) {
  return std::ranges::any_of(record.publications, [&](const auto& entry) {
    return !entry.second.released && test(entry.first, entry.second);
  });
}

bool has_mounts(const MountRecord& record) {
  return any_claim(
      record, [](const std::string&, const Publication& one) { return one.progress != Progress::absent; });
}

// A fence may spare some claims. The attachment then stays, and what is staged is still good.
bool is_revoked(const MountRecord& record, const MountSituation& situation) {
  const auto any_is = [&](Standing standing) {
    return any_claim(record, [&](const std::string& id, const Publication&) {
      return situation.claims.at(id).standing == standing;
    });
  };
  return any_is(Standing::revoked) && !any_is(Standing::granted);
}

// A call that may still be running could land after its opposite, so it is repeated until it is answered.
// Not if its process is gone, and not onto a disk that is no longer this node's.
bool awaits_answer(const MountRecord& record, const MountSituation& situation) {
  if (!record.unanswered || is_revoked(record, situation)) return false;
  if (situation.claims.at(record.unanswered->claim_id).standing == Standing::revoked) return false;
  return !situation.plugin || situation.instance == record.unanswered_by;
}

bool needs_mount(const ClaimSituation& claim) {
  return !claim.is_over && !claim.is_vacated;
}

bool may_mount(const ClaimSituation& claim) {
  return claim.standing == Standing::granted && !claim.lacks_lease;
}

void add_undoing(std::vector<NodeStep>& steps, const MountRecord& record, const MountSituation& situation) {
  for (const auto& [id, publication] : record.publications) {
    const bool is_unwanted =
        !needs_mount(situation.claims.at(id)) && publication.progress != Progress::absent;
    const bool is_on_stale_staging = record.is_stale && publication.progress == Progress::making;
    if (is_unwanted || is_on_stale_staging || publication.progress == Progress::undoing) {
      steps.push_back({NodeAction::unpublish, id});
    }
  }
  if (record.staging == Progress::absent || has_mounts(record)) return;
  // A newcomer counts from its grant on, so the staging is never undone beneath it.
  const bool is_wanted = any_claim(record, [&](const std::string& id, const Publication&) {
    return needs_mount(situation.claims.at(id));
  });
  if (!is_wanted || record.is_stale || record.staging == Progress::undoing || is_revoked(record, situation)) {
    steps.push_back({NodeAction::unstage});
  }
}

void add_making(std::vector<NodeStep>& steps, const MountRecord& record, const MountSituation& situation) {
  if (situation.has_predecessor || is_revoked(record, situation)) return;
  if (record.is_stale || record.staging == Progress::undoing) return;
  const bool is_staged = record.staging == Progress::made || !situation.plugin->requires_node_stage_volume;
  bool may_expand = true;
  for (const auto& [id, publication] : record.publications) {
    const ClaimSituation& claim = situation.claims.at(id);
    if (publication.released || claim.is_over || !may_mount(claim)) continue;
    if (publication.progress == Progress::absent || publication.progress == Progress::making) {
      steps.push_back({is_staged ? NodeAction::publish : NodeAction::stage, id});
      if (!is_staged) return;
    }
    const bool has_grown = publication.progress == Progress::made && claim.expand_to > record.expanded_to;
    if (has_grown && std::exchange(may_expand, false)) steps.push_back({NodeAction::expand, id});
  }
}

Progress& progress_of(MountRecord& record, const NodeStep& step) {
  const bool is_staging = step.action == NodeAction::stage || step.action == NodeAction::unstage;
  return is_staging ? record.staging : record.publications.at(step.claim_id).progress;
}

bool is_making(const NodeStep& step) {
  return step.action == NodeAction::stage || step.action == NodeAction::publish;
}

bool is_undoing(const NodeStep& step) {
  return step.action == NodeAction::unstage || step.action == NodeAction::unpublish;
}

void doubt(Progress& progress) {
  if (progress == Progress::made) progress = Progress::making;
}

}  // namespace

MountRecord after_reboot(MountRecord record, const std::string& boot_id) {
  if (std::exchange(record.boot_id, boot_id) == boot_id) return record;
  record.unanswered.reset();
  record.unanswered_by.clear();
  doubt(record.staging);
  for (auto& [id, publication] : record.publications) {
    doubt(publication.progress);
  }
  return record;
}

MountRecord release_claims(MountRecord record, const MountSituation& situation) {
  if (!awaits_answer(record, situation)) record.unanswered.reset();
  if (situation.plugin && situation.instance != record.unanswered_by) record.unanswered_by.clear();
  for (auto& [id, publication] : record.publications) {
    const ClaimSituation& claim = situation.claims.at(id);
    if (!claim.is_over || publication.progress != Progress::absent) continue;
    if (record.unanswered && record.unanswered->claim_id == id) continue;
    // What a revoked claim has staged goes only to one that the fence spared, or else the disk has been away.
    const bool has_heir = any_claim(record, [&](const std::string& other_id, const Publication& other) {
      const ClaimSituation& heir = situation.claims.at(other_id);
      const bool stays = !heir.is_over || other.progress != Progress::absent;
      const bool shares_fate = (claim.standing == Standing::revoked) == (heir.standing == Standing::revoked);
      return stays && (shares_fate || heir.standing == Standing::granted);
    });
    if (record.staging == Progress::absent || has_heir) publication.released = true;
  }
  return record;
}

std::vector<NodeStep> due_steps(const MountRecord& record, const MountSituation& situation) {
  std::vector<NodeStep> steps;
  for (const auto& [id, publication] : record.publications) {
    const ClaimSituation& claim = situation.claims.at(id);
    if (claim.is_to_be_examined && !claim.is_over && publication.progress == Progress::made) {
      steps.push_back({NodeAction::examine, id});
    }
  }
  if (!situation.plugin) return steps;
  if (awaits_answer(record, situation)) {
    if (may_mount(situation.claims.at(record.unanswered->claim_id))) steps.push_back(*record.unanswered);
    return steps;
  }
  add_undoing(steps, record, situation);
  add_making(steps, record, situation);
  return steps;
}

MountRecord before_step(MountRecord record, const NodeStep& step, const std::string& instance) {
  if (is_undoing(step)) progress_of(record, step) = Progress::undoing;
  if (is_making(step)) {
    progress_of(record, step) = Progress::making;
    record.unanswered = step;
  }
  if (is_making(step) || is_undoing(step)) record.unanswered_by = instance;
  return record;
}

MountRecord after_step(MountRecord record, const MountRecord& earlier, const NodeStep& step,
                       const std::optional<csi::Failure>& failure) {
  if (is_undoing(step) && !failure) {
    progress_of(record, step) = Progress::absent;
    if (record.staging == Progress::absent) record.is_stale = false;
  }
  if (!is_making(step) && !is_undoing(step)) return record;

  if (!failure || csi::is_definite(*failure)) {
    record.unanswered.reset();
    record.unanswered_by.clear();
  } else if (failure->reach == csi::Reach::not_sent) {
    record.unanswered = earlier.unanswered;
    record.unanswered_by = earlier.unanswered_by;
  }
  if (is_undoing(step)) return record;
  if (!failure) progress_of(record, step) = Progress::made;
  // That is how a plugin says that the staging is missing.
  if (failure && failure->code == csi::Code::failed_precondition) doubt(record.staging);
  return record;
}

MountRecord after_vanishing(MountRecord record, const std::string& claim_id) {
  doubt(record.publications.at(claim_id).progress);
  doubt(record.staging);
  return record;
}

MountRecord after_dying(MountRecord record, const std::string& claim_id) {
  record.publications.at(claim_id).progress = Progress::undoing;
  const bool has_live_mount = any_claim(
      record, [](const std::string&, const Publication& one) { return one.progress == Progress::made; });
  record.is_stale = !has_live_mount && record.staging != Progress::absent;
  return record;
}

MountStep step_shown(const MountRecord& record, const std::string& claim_id, const ClaimSituation& claim) {
  const Publication& publication = record.publications.at(claim_id);
  if (publication.released) return MountStep::released;
  if (publication.progress == Progress::undoing) return MountStep::unpublishing;
  if (claim.is_over)
    return publication.progress == Progress::absent ? MountStep::unstaging : MountStep::unpublishing;
  if (publication.progress == Progress::made) return MountStep::published;
  if (record.staging == Progress::making) return MountStep::staging;
  if (record.staging == Progress::undoing) return MountStep::unstaging;
  if (publication.progress == Progress::making) return MountStep::publishing;
  return record.staging == Progress::made ? MountStep::staged : MountStep::none;
}

}  // namespace berth::volumes
