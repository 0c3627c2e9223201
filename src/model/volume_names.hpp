#pragma once

#include <string>

#include "base/json.hpp"

// A CSI volume has three names. Each is its own type, so that none can stand in for another.
namespace berth {

template <class Tag>
struct VolumeLabel {
  std::string text;

  bool empty() const { return text.empty(); }
  auto operator<=>(const VolumeLabel&) const = default;

  friend void write_custom_json(JsonWriter& out, const VolumeLabel& label) { out.string(label.text); }
  friend void read_custom_json(JsonNode node, VolumeLabel& label) { label.text = node.as_string(); }
};

using VolumeId = VolumeLabel<struct VolumeIdTag>;  // What jobs and commands use.
using VolumeName =
    VolumeLabel<struct VolumeNameTag>;  // Offered to the plugin, so that creating is idempotent.
using ExternalId =
    VolumeLabel<struct ExternalIdTag>;  // The plugin's own, and the only one sent as volume_id.

}  // namespace berth
