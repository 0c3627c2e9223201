#include "cli/usage.hpp"

#include <algorithm>
#include <future>
#include <vector>

namespace berth::cli {
namespace {

constexpr Duration node_patience = 8s;
// Each answer takes a moment, so they are asked for together. An agent allows 100 connections an address.
constexpr size_t max_connections = 32;

Result<AllocStats> stats_of(const Api& api, const Allocation& alloc) {
  return decode<AllocStats>(
      api.in_namespace(alloc.namespace_).get(Target("/v1/client/allocation") / alloc.id / "stats"));
}

// Of every `step`th allocation from `first` on.
Result<ResourceUsage> sum_of(const Api& api, const std::vector<const Allocation*>& allocs, size_t first,
                             size_t step) {
  ResourceUsage sum;
  for (size_t i = first; i < allocs.size(); i += step) {
    const Result<AllocStats> stats = stats_of(api, *allocs[i]);
    if (!stats && stats.error().kind == ErrorKind::not_found) continue;
    if (!stats) return stats.error();
    for (const auto& [name, task] : stats->tasks) {
      ResourceUsage usage = task.resource_usage;
      usage.memory_stats.rss = memory_in_use(usage.memory_stats);
      add_usage(sum, usage);
    }
  }
  return sum;
}

void warn(Session& session, const Error& error) {
  const std::string cause = error.message.substr(0, error.message.find('\n'));
  session.output().warn("Resource usage is not shown: " + cause);
}

}  // namespace

AllocUsage fetch_usage(Session& session, const Allocation& alloc) {
  if (alloc.client_status != ClientStatus::running) return {};
  Result<AllocStats> stats = stats_of(session.new_connection(node_patience), alloc);
  if (stats) return {.tasks = std::move(stats->tasks), .detailed = session.arguments().on("stats")};
  warn(session, stats.error());
  return {};
}

NodeUsage fetch_usage(Session& session, const Node& node, std::span<const Allocation> allocs) {
  if (node.status != NodeStatus::ready) return {};
  std::vector<const Allocation*> running;
  for (const Allocation& alloc : allocs) {
    if (alloc.client_status == ClientStatus::running) running.push_back(&alloc);
  }
  const size_t connections = std::min(running.size(), max_connections);
  std::vector<std::future<Result<ResourceUsage>>> parts;
  for (size_t first = 0; first < connections; ++first) {
    parts.push_back(std::async(std::launch::async, sum_of, session.new_connection(node_patience),
                               std::cref(running), first, connections));
  }

  Result<HostStats> host = decode<HostStats>(
      session.new_connection(node_patience).get(Target("/v1/client/stats").with("node_id", node.id)));
  if (!host) {
    warn(session, host.error());
    return {};
  }
  NodeUsage usage{
      .host = *std::move(host), .allocations = ResourceUsage(), .detailed = session.arguments().on("stats")};
  for (auto& awaited : parts) {
    const Result<ResourceUsage> part = awaited.get();
    if (!part) {
      warn(session, part.error());
      usage.allocations.reset();
      break;
    }
    add_usage(*usage.allocations, *part);
  }
  return usage;
}

}  // namespace berth::cli
