#pragma once

#include <optional>

#include "base/random.hpp"
#include "model/deployment.hpp"
#include "model/evaluation.hpp"
#include "model/job.hpp"
#include "scheduler/changes.hpp"

namespace berth::scheduler {

// What a deployment allows one group to do.
class Rollout {
 public:
  // `deployment` is that of the job's present version, ended or not, or null.
  Rollout(const Job& job, const TaskGroup& group, const Deployment* deployment);

  // Null if the group is updated all at once, without a deployment.
  const UpdateStrategy* strategy() const { return strategy_; }

  bool is_paused() const { return has_status(DeploymentStatus::paused); }
  bool has_failed() const { return has_status(DeploymentStatus::failed); }
  bool includes(const Allocation& alloc) const;

  // How many canaries must be promoted before the rest is updated, given how many a deployment
  // that began now would ask for. A version that is stable from the start, as a rollback is, has none.
  int canaries_awaited(int if_new) const;

  // Whether a failed allocation is kept from being rescheduled.
  bool withholds(const Allocation& failed) const;

  // How many live allocations may be replaced now. `starting` others are about to be placed.
  int update_limit(const Allocations& allocations, int starting) const;

  // The group's part in the deployment, with these goals. Nothing if it has no part, or if that is over.
  std::optional<DeploymentState> with_goals(int total, int canaries) const;

 private:
  bool has_status(DeploymentStatus status) const {
    return state_ != nullptr && deployment_->status == status;
  }

  const UpdateStrategy* strategy_ = nullptr;
  const Deployment* deployment_;
  const DeploymentState* state_ = nullptr;
  bool is_stable_;
};

// Whether it rolls out the present version of this very job.
bool is_current(const Deployment& deployment, const Job& job);

// Whether it is a canary that its deployment has not promoted.
bool is_on_trial(const Allocation& alloc, const Deployment* its_deployment);

Deployment new_deployment(const Job& job, const Evaluation& eval, Map<DeploymentState> groups,
                          Random& random);

}  // namespace berth::scheduler
