#pragma once

#include <cstdint>
#include <string>

#include "server/edit.hpp"

// A tagged version stays in its job's history, and keeps the job from being collected.
namespace berth::server {

// It replaces any tag that the version has.
Result<JobVersionTag> tag_version(Edit& edit, const Job& job, uint64_t number, JobVersionTag tag);

Status untag_version(Edit& edit, const Job& job, const std::string& name);

Result<Ref<store::JobVersion>> find_tagged(const store::State& state, const Job& job,
                                           const std::string& name);

bool has_tagged_version(const store::State& state, const Job& job);

}  // namespace berth::server
