#pragma once

#include <cstdint>
#include <string>

#include "base/json.hpp"
#include "model/volume_names.hpp"

namespace berth {

enum class VolumeEventKind : uint8_t {
  registered,  // It has a disk, made or found.
  expanded,
  claimed,
  attached,
  mounted,
  moved,  // It is mounted on another node than the last time, in a mode for one node at a time.
  withdrawn,
  released,
  detached,
  failed,
  ailing,
  node_silent,
  fenced,
};
BOOST_DESCRIBE_ENUM(VolumeEventKind, registered, expanded, claimed, attached, mounted, moved, withdrawn,
                    released, detached, failed, ailing, node_silent, fenced)

// One line of a CSI volume's history. It is for people: no decision rests on it.
struct VolumeEvent {
  std::string namespace_;
  VolumeId volume_id;
  uint64_t serial = 0;  // Counts the volume's events, from 1.
  VolumeEventKind kind = VolumeEventKind::registered;
  std::string node_id;
  std::string node_name;
  std::string job_id;
  std::string alloc_id;
  std::string step;       // What failed.
  std::string detail;     // The error, what a claim waits for, how a node was fenced, or a new size in bytes.
  std::string from_node;  // The name of the node that a move left.
  int repeats = 0;        // How often the same failure has come again.
  Timestamp create_time;
  Timestamp modify_time;  // Of the latest repeat.
  bool operator==(const VolumeEvent&) const = default;
};
BOOST_DESCRIBE_STRUCT(VolumeEvent, (),
                      (namespace_, volume_id, serial, kind, node_id, node_name, job_id, alloc_id, step,
                       detail, from_node, repeats, create_time, modify_time))
BERTH_FIELD(VolumeEvent, create_time, .unix_nanos = true)
BERTH_FIELD(VolumeEvent, modify_time, .unix_nanos = true)
BERTH_DECLARE_JSON(VolumeEvent);

}  // namespace berth
