#pragma once

#include <string_view>

#include "server/edit.hpp"

// What follows from other objects. Every commit passes through here, so none of it can drift.
namespace berth::server {

inline constexpr std::string_view job_pending = "pending";
inline constexpr std::string_view job_running = "running";
inline constexpr std::string_view job_dead = "dead";

void update_summaries(Edit& edit);
void update_deployment_counts(Edit& edit);
void update_job_statuses(Edit& edit);
void update_children_summaries(Edit& edit);

// A group that had reached its goal may have waited past its deadline. If it falls short again, as
// when a canary's node dies, it gets a whole new one.
void reopen_deadlines(Edit& edit);

// Only for as long as it runs: a deployment must not succeed on one that has since died.
bool counts_as_healthy(const Allocation& alloc);

// Gives the group a whole progress deadline from now, if it has one at all.
void renew_progress_deadline(DeploymentState& group, Timestamp now);

}  // namespace berth::server
