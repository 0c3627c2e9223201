#pragma once

#include <optional>
#include <string>

#include "base/fields.hpp"
#include "base/time.hpp"
#include "base/values.hpp"

namespace berth {

struct CsiMountOptions {
  std::string fs_type;
  StringList mount_flags;  // May hold secrets.
  bool operator==(const CsiMountOptions&) const = default;
};
BOOST_DESCRIBE_STRUCT(CsiMountOptions, (), (fs_type, mount_flags))

// How to make a CSI volume that does not exist yet.
struct VolumeCreation {
  std::string plugin_id;
  std::string capacity_min;  // Sizes as in "10GiB".
  std::string capacity_max;
  std::string snapshot_id;
  StringMap parameters;
  bool operator==(const VolumeCreation&) const = default;
};
BOOST_DESCRIBE_STRUCT(VolumeCreation, (), (plugin_id, capacity_min, capacity_max, snapshot_id, parameters))

// A group's `volume` block.
struct VolumeRequest {
  std::string name;
  std::string type;
  std::string source;
  bool read_only = false;
  bool sticky = false;
  std::string access_mode;
  std::string attachment_mode;
  std::optional<CsiMountOptions> mount_options;
  bool per_alloc = false;
  std::optional<VolumeCreation> create;
  std::string owner;  // "UID" or "UID:GID", for the root of a CSI volume.
  bool operator==(const VolumeRequest&) const = default;
};
BOOST_DESCRIBE_STRUCT(VolumeRequest, (),
                      (name, type, source, read_only, sticky, access_mode, attachment_mode, mount_options,
                       per_alloc, create, owner))
BERTH_FIELD(VolumeRequest, create, .omit_empty = true)
BERTH_FIELD(VolumeRequest, owner, .omit_empty = true)

struct VolumeMount {
  std::optional<std::string> volume;
  std::optional<std::string> destination;
  std::optional<bool> read_only;
  std::optional<std::string> propagation_mode;
  std::optional<std::string> selinux_label;
  std::optional<std::string> subdirectory;  // Of the volume, to mount in place of its root.
  bool operator==(const VolumeMount&) const = default;
};
BOOST_DESCRIBE_STRUCT(VolumeMount, (),
                      (volume, destination, read_only, propagation_mode, selinux_label, subdirectory))
BERTH_FIELD(VolumeMount, subdirectory, .omit_empty = true)
BERTH_FIELD(VolumeMount, selinux_label, .wire = "SELinuxLabel")

struct TaskCsiPluginConfig {
  std::string id;
  std::string type;
  std::string mount_dir;
  std::string stage_publish_base_dir;
  Duration health_timeout{};
  bool operator==(const TaskCsiPluginConfig&) const = default;
};
BOOST_DESCRIBE_STRUCT(TaskCsiPluginConfig, (), (id, type, mount_dir, stage_publish_base_dir, health_timeout))

}  // namespace berth
