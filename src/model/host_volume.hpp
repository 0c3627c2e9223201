#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.hpp"
#include "model/constraint.hpp"
#include "model/volume_grant.hpp"

// Dynamic host volumes: those that are made through the API, not declared in a client's configuration.
namespace berth {

inline constexpr std::string_view built_in_volume_plugin = "mkdir";

enum class HostVolumeState { pending, ready, unavailable };
BOOST_DESCRIBE_ENUM(HostVolumeState, pending, ready, unavailable)

struct HostVolume {
  std::string namespace_;
  std::string id;
  std::string name;
  std::string plugin_id;  // Empty for one that was registered.
  std::string node_pool;
  std::string node_id;
  List<Constraint> constraints;
  int64_t requested_capacity_min_bytes = 0;
  int64_t requested_capacity_max_bytes = 0;
  int64_t capacity_bytes = 0;
  List<VolumeCapability> requested_capabilities;
  StringMap parameters;
  std::string host_path;

  // Pending until its node has first confirmed it. This and `deleting` are the stored intents.
  HostVolumeState state = HostVolumeState::pending;
  std::string state_description;  // Why it is unavailable.
  bool deleting = false;

  uint64_t create_index = 0;
  Timestamp create_time;
  uint64_t modify_index = 0;
  Timestamp modify_time;
  bool operator==(const HostVolume&) const = default;
};
BOOST_DESCRIBE_STRUCT(HostVolume, (),
                      (namespace_, id, name, plugin_id, node_pool, node_id, constraints,
                       requested_capacity_min_bytes, requested_capacity_max_bytes, capacity_bytes,
                       requested_capabilities, parameters, host_path, state, state_description, deleting,
                       create_index, create_time, modify_index, modify_time))
BERTH_FIELD(HostVolume, constraints, .omit_empty = true)
BERTH_FIELD(HostVolume, parameters, .omit_empty = true)
BERTH_FIELD(HostVolume, state_description, .omit_empty = true)
BERTH_FIELD(HostVolume, deleting, .internal = true)
BERTH_FIELD(HostVolume, create_time, .unix_nanos = true)
BERTH_FIELD(HostVolume, modify_time, .unix_nanos = true)
BERTH_DECLARE_JSON(HostVolume);

// Ties one slot of a group to the volume that its sticky `volume` block first got.
struct HostVolumeClaim {
  std::string id;
  std::string namespace_;
  std::string job_id;
  std::string task_group_name;
  std::string alloc_id;  // The latest to fill the slot.
  std::string volume_id;
  std::string volume_name;
  int alloc_index = 0;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
};
BOOST_DESCRIBE_STRUCT(HostVolumeClaim, (),
                      (id, namespace_, job_id, task_group_name, alloc_id, volume_id, volume_name, alloc_index,
                       create_index, modify_index))
BERTH_DECLARE_JSON(HostVolumeClaim);

}  // namespace berth
