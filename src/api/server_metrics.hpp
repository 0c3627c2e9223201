#pragma once

#include "api/metrics_routes.hpp"
#include "peers/directory.hpp"
#include "server/context.hpp"

namespace berth::api {

// Jobs, evaluations, nodes and volumes, as the state has them now.
MetricsJob state_metrics(const store::State& state, Timestamp now, bool with_dispatched_jobs);

MetricsSource peer_metrics(const server::Context& context, const peers::Directory& directory);
// Only a leader gives any, so that sums over all servers are right.
MetricsSource server_metrics(const server::Context& context, bool with_dispatched_jobs);

}  // namespace berth::api
