#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/diagnostic.hpp"
#include "model/host_volume.hpp"

namespace berth::jobspec {

// A volume specification. Its `type` decides which member is set; none is if `diagnostics` holds an error.
struct VolumeFile {
  std::optional<HostVolume> host;
  Diagnostics diagnostics;
};

// HCL1 or its JSON form, as written: no defaults, not validated. `name` is only for messages.
VolumeFile parse_volume_file(const std::string& name, std::string_view bytes);

}  // namespace berth::jobspec
