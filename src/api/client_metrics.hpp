#pragma once

#include <string>

#include "api/metrics_routes.hpp"
#include "client/client.hpp"

namespace berth::api {

struct ClientMetricsOptions {
  bool of_host = false;
  bool of_allocations = false;
  std::string alloc_dir;
};

// What a node has given out, and its plugins' calls. Use of CPU is the mean since the scrape before.
MetricsSource client_metrics(client::Client& client, Executor& executor, ClientMetricsOptions options);

}  // namespace berth::api
