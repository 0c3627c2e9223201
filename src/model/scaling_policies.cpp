#include "model/scaling_policies.hpp"

#include <cstdint>
#include <string>

#include "base/random.hpp"

namespace berth {
namespace {

template <class AnyJob, class Visit>
void for_each_policy(AnyJob& job, const Visit& visit) {
  for (auto& group : job.task_groups) {
    if (group.scaling) visit(*group.scaling);
    for (auto& task : group.tasks) {
      for (auto& policy : task.scaling_policies) {
        visit(policy);
      }
    }
  }
}

void identify(ScalingPolicy& policy, const Job& job) {
  uint64_t seed = *job.create_index;
  for (const char byte : policy.type + to_json(policy.target)) {
    seed = SeededRandom(seed ^ static_cast<unsigned char>(byte)).next();
  }
  policy.id = SeededRandom(seed).uuid();
  policy.create_index = *job.create_index;
  policy.modify_index = *job.job_modify_index;
}

}  // namespace

void identify_scaling_policies(Job& job) {
  for_each_policy(job, [&job](ScalingPolicy& policy) { identify(policy, job); });
}

std::vector<ScalingPolicy> scaling_policies_of(const Job& job) {
  std::vector<ScalingPolicy> policies;
  if (is_child(job)) return policies;
  for_each_policy(job, [&](ScalingPolicy policy) {
    if (policy.id.empty()) identify(policy, job);  // It was stored before policies had IDs.
    if (is_stopped(job)) policy.enabled = false;
    policy.namespace_ = *job.namespace_;
    policies.push_back(std::move(policy));
  });
  return policies;
}

}  // namespace berth
