#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/host_volumes.hpp"
#include "store/state.hpp"

// What a submitted specification makes of a CSI volume, and when one may be removed. Nothing here does I/O.
namespace berth::server {

// What the plugin must be asked before the volume is stored.
enum class Inquiry : uint8_t {
  none,
  capabilities,  // Whether the disk has them.
  disk,          // That, and first its size, topology and context.
  candidates,    // Which disks it has. The volume names none, and is refused whatever the answer.
};

struct Admission {
  CsiVolume volume;  // With the intent that follows from the specification.
  Inquiry inquiry = Inquiry::none;
  std::vector<std::string> warnings;
};

// `spec` must have its namespace. What it leaves out stays as it is stored.
Result<Admission> admit_csi_volume(const store::State& state, const CsiVolume& spec, VolumeOrigin origin);

enum class Removal : uint8_t { destroy, forget, forget_by_force };

struct Obstacle {
  Error error;
  bool is_passing = false;  // It is likely to clear by itself within seconds.
};
std::optional<Obstacle> obstacle_to(Removal removal, const store::State& state, const CsiVolume& volume);

}  // namespace berth::server
