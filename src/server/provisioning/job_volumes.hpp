#pragma once

#include <string>
#include <vector>

#include "server/edit.hpp"

// The volumes that jobs ask to have made, by a `create` block in a group's `volume`.
namespace berth::server {

// Whether it has such a block and is meant to run.
bool creates_volumes(const Job& job);

// Refuses a job whose missing volumes are of a plugin that is known to be unable to make them.
Status check_job_can_create(const store::State& state, const Job& job);

// Stores the intent to create each missing volume whose plugin is there, and brings those that are still
// being created up to date with their block. Where jobs disagree, the latest wins. Returns the volumes' keys.
std::vector<std::string> provide_job_volumes(Edit& edit, std::vector<Ref<Job>> jobs);

}  // namespace berth::server
