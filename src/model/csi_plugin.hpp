#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/json.hpp"

namespace berth {

struct CsiTopology {
  StringMap segments;
  bool operator==(const CsiTopology&) const = default;
};
BOOST_DESCRIBE_STRUCT(CsiTopology, (), (segments))

struct CsiControllerInfo {
  bool supports_create_delete = false;
  bool supports_attach_detach = false;
  bool supports_list_volumes = false;
  bool supports_get_capacity = false;
  bool supports_create_delete_snapshot = false;
  bool supports_list_snapshots = false;
  bool supports_clone = false;
  bool supports_read_only_attach = false;
  bool supports_expand = false;
  bool supports_list_volumes_attached_nodes = false;
  bool supports_condition = false;
  bool supports_get = false;
  bool supports_single_node_multi_writer = false;  // Without it, both newer modes are sent as the older one.
  bool operator==(const CsiControllerInfo&) const = default;
};
BOOST_DESCRIBE_STRUCT(CsiControllerInfo, (),
                      (supports_create_delete, supports_attach_detach, supports_list_volumes,
                       supports_get_capacity, supports_create_delete_snapshot, supports_list_snapshots,
                       supports_clone, supports_read_only_attach, supports_expand,
                       supports_list_volumes_attached_nodes, supports_condition, supports_get,
                       supports_single_node_multi_writer))

struct CsiNodeInfo {
  std::string id;           // The plugin's name for the node.
  int64_t max_volumes = 0;  // 0 for no limit.
  std::optional<CsiTopology> accessible_topology;
  bool requires_node_stage_volume = false;
  bool supports_stats = false;
  bool supports_expand = false;
  bool supports_condition = false;
  bool supports_single_node_multi_writer = false;
  bool supports_mount_group = false;
  bool operator==(const CsiNodeInfo&) const = default;
};
BOOST_DESCRIBE_STRUCT(CsiNodeInfo, (),
                      (id, max_volumes, accessible_topology, requires_node_stage_volume, supports_stats,
                       supports_expand, supports_condition, supports_single_node_multi_writer,
                       supports_mount_group))

enum class CsiPluginState : uint8_t {
  starting,  // It has no socket yet, or says that it is not ready.
  ready,
  broken,  // Its probe fails.
};
BOOST_DESCRIBE_ENUM(CsiPluginState, starting, ready, broken)

// When a plugin can grow a volume.
enum class CsiExpansion : uint8_t { unknown, online, offline };
BOOST_DESCRIBE_ENUM(CsiExpansion, unknown, online, offline)

// The instance of a plugin that serves one role on one node.
struct CsiInfo {
  std::string plugin_id;
  std::string alloc_id;  // Empty for the built-in plugin.
  std::string instance;  // Differs for each process, so a change shows that the calls to the last have ended.
  std::string provider;
  std::string provider_version;
  bool healthy = false;
  CsiPluginState state = CsiPluginState::starting;
  std::string health_description;
  Timestamp update_time;  // Since when it has been in this state.
  bool requires_controller_plugin = false;
  bool requires_topologies = false;
  CsiExpansion expansion = CsiExpansion::unknown;
  std::optional<CsiControllerInfo> controller_info;  // These two are unset until it has first been ready.
  std::optional<CsiNodeInfo> node_info;
  bool operator==(const CsiInfo&) const = default;
};
BOOST_DESCRIBE_STRUCT(CsiInfo, (),
                      (plugin_id, alloc_id, instance, provider, provider_version, healthy, state,
                       health_description, update_time, requires_controller_plugin, requires_topologies,
                       expansion, controller_info, node_info))
BERTH_FIELD(CsiInfo, controller_info, .omit_empty = true)
BERTH_FIELD(CsiInfo, node_info, .omit_empty = true)
BERTH_DECLARE_JSON(CsiInfo);

// What the servers remember of a plugin, so that it is known while no instance runs.
// Health and counts are not here: they are derived from nodes and jobs whenever they are read.
struct CsiPlugin {
  std::string id;
  std::string provider;
  std::string version;
  bool controller_required = false;             // A job declares a controller, or one has been seen.
  std::optional<CsiControllerInfo> controller;  // As last advertised.
  bool requires_topologies = false;
  CsiExpansion expansion = CsiExpansion::unknown;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  Timestamp create_time;
  Timestamp modify_time;
  bool operator==(const CsiPlugin&) const = default;
};
BOOST_DESCRIBE_STRUCT(CsiPlugin, (),
                      (id, provider, version, controller_required, controller, requires_topologies, expansion,
                       create_index, modify_index, create_time, modify_time))
BERTH_DECLARE_JSON(CsiPlugin);

}  // namespace berth
