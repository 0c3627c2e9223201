#pragma once

#include <string_view>

#include "model/job.hpp"

namespace berth {

// Whether the group's allocations must be replaced to go from one version of a job to the other,
// as against updated in place. True if either version lacks the group.
bool needs_replacement(const Job& before, const Job& after, std::string_view group);

// Whether this one task is reason enough. True if either version lacks it.
bool needs_replacement(const Job& before, const Job& after, std::string_view group, std::string_view task);

}  // namespace berth
