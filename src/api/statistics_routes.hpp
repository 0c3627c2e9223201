#pragma once

#include <string>

#include "api/router.hpp"
#include "client/client.hpp"
#include "drivers/usage.hpp"
#include "model/statistics.hpp"
#include "runtime/executor.hpp"

namespace berth::api {

struct UsageSample {
  drivers::Usage usage;
  Instant taken;
};

// CPU use between the two samples, and memory at the later one.
ResourceUsage usage_between(const UsageSample& earlier, const UsageSample& later, double core_mhz);

// /v1/client/stats and /v1/client/allocation/{id}/stats. Nothing is measured while nobody asks, so
// a request that follows no recent one waits for a second sample.
Routes statistics_routes(const client::Client& client, Executor& executor, std::string alloc_dir);

}  // namespace berth::api
