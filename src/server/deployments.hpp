#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/edit.hpp"

// The steps of a deployment, whether an operator or the watcher takes them.
namespace berth::server {

struct DeploymentReply {
  std::string eval_id;
  uint64_t eval_create_index = 0;
  uint64_t deployment_modify_index = 0;
  std::optional<uint64_t> reverted_job_version;
  uint64_t index = 0;
};
BOOST_DESCRIBE_STRUCT(DeploymentReply, (),
                      (eval_id, eval_create_index, deployment_modify_index, reverted_job_version, index))

// No `groups` means all that have canaries.
Result<DeploymentReply> promote_deployment(Edit& edit, Deployment deployment,
                                           const std::vector<std::string>& groups);

Result<DeploymentReply> pause_deployment(Edit& edit, Deployment deployment, bool pause);

// With `revert`, the latest stable version of the job is submitted again, if there is one.
Result<DeploymentReply> fail_deployment(Edit& edit, Deployment deployment, std::string reason, bool revert);

// For health_check = "manual". One unhealthy allocation fails the deployment.
Result<DeploymentReply> judge_allocations(Edit& edit, const Deployment& deployment,
                                          const std::vector<std::string>& healthy,
                                          const std::vector<std::string>& unhealthy);

void complete_deployment(Edit& edit, Deployment deployment);
void cancel_deployment(Edit& edit, Deployment deployment, std::string reason);

// Lets the scheduler replace the deployment's failed allocations.
void release_failed_allocations(Edit& edit, const Deployment& deployment);

// The deployment as it is to be judged: until a group is promoted, only its canaries count as
// healthy, and not what was updated in place beside them.
Deployment counting_only_canaries(const store::State& state, Deployment deployment);

// A failed allocation of the deployment that no reschedule policy will replace, or null.
Ref<Allocation> find_irreplaceable(const store::State& state, const Deployment& deployment);

bool reverts_on_failure(const Deployment& deployment);

// The deployment's job, or null if that has been purged or has moved on to another version.
Ref<Job> current_job_of(const store::State& state, const Deployment& deployment);

}  // namespace berth::server
