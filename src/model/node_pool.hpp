#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.hpp"

namespace berth {

inline constexpr std::string_view default_node_pool = "default";
inline constexpr std::string_view all_node_pools = "all";  // Has every node, and no node names it.

// What is set here overrides the cluster's SchedulerConfig for the pool's jobs.
struct PoolSchedulerConfig {
  std::string scheduler_algorithm;
  std::optional<bool> memory_oversubscription_enabled;
  bool operator==(const PoolSchedulerConfig&) const = default;
};
BOOST_DESCRIBE_STRUCT(PoolSchedulerConfig, (), (scheduler_algorithm, memory_oversubscription_enabled))

struct NodePool {
  std::string name;
  std::string description;
  StringMap meta;
  std::string node_identity_ttl;  // A duration, which this one field has as text.
  std::optional<PoolSchedulerConfig> scheduler_configuration;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  bool operator==(const NodePool&) const = default;
};
BOOST_DESCRIBE_STRUCT(NodePool, (),
                      (name, description, meta, node_identity_ttl, scheduler_configuration, create_index,
                       modify_index))
BERTH_FIELD(NodePool, node_identity_ttl, .wire = "NodeIdentityTTL")
BERTH_DECLARE_JSON(NodePool);

}  // namespace berth
