#pragma once

#include <functional>
#include <string>
#include <vector>

#include "api/metrics.hpp"
#include "api/router.hpp"
#include "runtime/executor.hpp"

namespace berth::api {

// Works out metrics on a worker thread, from what it owns.
using MetricsJob = std::function<void(const MetricWriter&)>;
// Gathers what that needs, on the loop. `done` runs once, at once or later.
using MetricsSource = std::function<void(std::function<void(Result<MetricsJob>)> done)>;

struct MetricsSetup {
  std::vector<MetricsSource> sources;
  Labels labels;  // For every metric.
  MetricFilter filter;
  bool offers_prometheus = false;
};

// /v1/metrics. Nothing is measured until it is asked.
Routes metrics_routes(Executor& executor, MetricsSetup setup);

}  // namespace berth::api
