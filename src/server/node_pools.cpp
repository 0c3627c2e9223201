#include "server/node_pools.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "server/bookkeeping.hpp"

namespace berth::server {
namespace {

constexpr size_t max_pool_name_length = 128;
constexpr size_t max_pool_description_length = 256;
constexpr size_t max_meta_bytes = size_t{64} << 10;
constexpr const char* default_identity_ttl = "24h0m0s";

bool is_built_in(std::string_view name) {
  return name == default_node_pool || name == all_node_pools;
}

Status validate(const NodePool& pool) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  if (pool.name.empty() || pool.name.size() > max_pool_name_length ||
      !std::ranges::all_of(pool.name, allowed)) {
    return invalid("{} cannot name a node pool; use 1 to {} letters, digits, - and _", quote(pool.name),
                   max_pool_name_length);
  }
  if (is_built_in(pool.name)) return invalid("the built-in node pool {} cannot be changed", quote(pool.name));
  if (pool.description.size() > max_pool_description_length) {
    return invalid("a node pool's description is limited to {} bytes", max_pool_description_length);
  }
  if (to_json(pool.meta).size() > max_meta_bytes) return invalid("a node pool's meta is limited to 64 KiB");
  const Result<Duration> ttl = parse_duration(pool.node_identity_ttl);
  if (!ttl) return ttl.error().within("node_identity_ttl");
  if (*ttl < 0s) return invalid("node_identity_ttl cannot be negative");

  const std::string algorithm =
      pool.scheduler_configuration.value_or(PoolSchedulerConfig()).scheduler_algorithm;
  if (algorithm.empty() || parse_enum<SchedulerAlgorithm>(algorithm)) return {};
  return invalid(R"(scheduler_algorithm must be "binpack" or "spread", not {})", quote(algorithm));
}

void open(Edit& edit, std::string_view name, std::string description) {
  if (name.empty() || edit.state().find<NodePool>(name)) return;
  edit.put(NodePool{.name = std::string(name),
                    .description = std::move(description),
                    .node_identity_ttl = default_identity_ttl});
}

}  // namespace

Status apply_node_pool(Edit& edit, NodePool pool) {
  if (pool.node_identity_ttl.empty()) pool.node_identity_ttl = default_identity_ttl;
  if (Status valid = validate(pool); !valid) return valid;
  const Ref<NodePool> existing = edit.state().find<NodePool>(pool.name);
  pool.create_index = existing ? existing->create_index : 0;
  edit.put(std::move(pool));
  return {};
}

Status delete_node_pool(Edit& edit, const std::string& name) {
  if (is_built_in(name)) return invalid("the built-in node pool {} cannot be deleted", quote(name));
  const Ref<NodePool> pool = edit.state().find<NodePool>(name);
  if (!pool) return not_found("node pool not found: {}", quote(name));
  for (const auto& [id, node] : edit.state().table<Node>().rows()) {
    if (node->node_pool != name) continue;
    return make_error(ErrorKind::conflict,
                      "node pool {} still has the node {}; move or purge its nodes first", quote(name),
                      quote(node->name));
  }
  for (const auto& [key, job] : edit.state().table<Job>().rows()) {
    if (job->node_pool != name || job->status == job_dead) continue;
    return make_error(ErrorKind::conflict,
                      "node pool {} still has the {} job {} of namespace {}; stop its jobs first",
                      quote(name), *job->status, quote(*job->id), quote(*job->namespace_));
  }
  edit.erase(pool);
  return {};
}

void open_node_pool(Edit& edit, const std::string& name) {
  open(edit, name, "");
}

void open_missing_pools(Edit& edit) {
  open(edit, all_node_pools, "Every node of the cluster");
  open(edit, default_node_pool, "The nodes that name no pool");
  for (const auto& [id, node] : edit.state().table<Node>().rows()) {
    open_node_pool(edit, node->node_pool);
  }
}

}  // namespace berth::server
