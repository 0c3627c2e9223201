#pragma once

#include <string>
#include <vector>

#include "model/disk_claim.hpp"
#include "server/settings.hpp"
#include "store/state.hpp"

// Which finished objects may go.
namespace berth::server {

struct JobGarbage {
  Ref<Job> job;  // Set if the job itself goes, and with it everything else.
  std::vector<Ref<Allocation>> allocations;
  std::vector<Ref<Evaluation>> evaluations;
  std::vector<Ref<Deployment>> deployments;
};

DiskClaim disk_claim(const store::State& state, const Allocation& alloc);

// The job may have been purged.
JobGarbage find_garbage(const store::State& state, const std::string& job_key, const RetentionSettings& keep,
                        Timestamp now);

bool is_garbage(const store::State& state, const Node& node, const RetentionSettings& keep, Timestamp now);
bool is_garbage(const store::State& state, const CsiPlugin& plugin, const RetentionSettings& keep,
                Timestamp now);

}  // namespace berth::server
