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

// Gives the group a whole progress deadline from now, if it has one at all.
void renew_progress_deadline(DeploymentState& group, Timestamp now);

}  // namespace berth::server
