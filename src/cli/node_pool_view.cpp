#include "cli/node_pool_view.hpp"

namespace berth::cli {

std::string node_pool_table(std::span<const NodePool> pools) {
  std::vector<Row> rows = {{"Name", "Description"}};
  for (const NodePool& pool : pools) {
    rows.push_back({pool.name, pool.description});
  }
  return table(rows);
}

Report node_pool_report(const NodePool& pool) {
  const Pairs facts = {
      {"Name", pool.name}, {"Description", pool.description}, {"Node Identity TTL", pool.node_identity_ttl}};
  const PoolSchedulerConfig own = pool.scheduler_configuration.value_or(PoolSchedulerConfig());
  Pairs overrides;
  if (!own.scheduler_algorithm.empty())
    overrides.emplace_back("Scheduler Algorithm", own.scheduler_algorithm);
  if (own.memory_oversubscription_enabled) {
    overrides.emplace_back("Memory Oversubscription Enabled",
                           true_or_false(*own.memory_oversubscription_enabled));
  }
  return {
      {.body = key_values(facts)},
      {"Metadata", pool.meta.empty() ? "No metadata" : key_values({pool.meta.begin(), pool.meta.end()})},
      {"Scheduler Configuration", overrides.empty() ? "As for the whole cluster" : key_values(overrides)}};
}

}  // namespace berth::cli
