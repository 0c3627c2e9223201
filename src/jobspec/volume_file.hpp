#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/diagnostic.hpp"
#include "model/csi_volume.hpp"
#include "model/host_volume.hpp"

namespace berth::jobspec {

// A volume specification. Its `type` decides which member is set; none is if `diagnostics` holds an error.
struct VolumeFile {
  std::optional<HostVolume> host;
  std::optional<CsiVolume> csi;
  Diagnostics diagnostics;
};

// HCL1, its JSON form, or a CSI volume as the API shows it. As written: no defaults, not validated. `name` is
// only for messages.
VolumeFile parse_volume_file(const std::string& name, std::string_view bytes);

// The HCL that parse_volume_file() reads back as the volume's specification, without its secrets.
std::string to_hcl(const CsiVolume& volume);

}  // namespace berth::jobspec
