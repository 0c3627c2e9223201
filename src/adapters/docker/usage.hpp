#pragma once

#include <string_view>

#include "base/result.hpp"
#include "drivers/usage.hpp"

namespace berth::docker {

// From the answer to GET /containers/ID/stats, under either version of cgroups.
Result<drivers::Usage> read_usage(std::string_view stats);

}  // namespace berth::docker
