#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "model/csi_claim.hpp"

namespace berth::client {

struct MountFinding {
  enum class State : uint8_t {
    mounted,
    bare,    // Nothing is mounted there, so a task would write to the node's own disk.
    dead,    // It will never answer again.
    silent,  // It has not answered in time, and may yet.
  };
  State state = State::bare;
  std::string problem;  // Why it is dead or silent.
  std::optional<VolumeUsage> usage;
};

// The directories in which plugins mount volumes, as the machine has them. Paths are absolute.
// Each `done` runs later, and within a bounded time whatever is mounted.
class MountPoints {
 public:
  virtual ~MountPoints() = default;

  // These block, so they are only for a directory on which no volume is ever mounted.
  virtual bool exists(const std::string& directory) const = 0;
  virtual std::vector<std::string> names_in(const std::string& directory) const = 0;

  virtual void make(const std::string& directory, std::function<void(Status)> done) = 0;

  // Removes it with its content. While anything is mounted inside, it fails and removes nothing.
  virtual void clear(const std::string& directory, std::function<void(Status)> done) = 0;

  virtual void examine(const std::string& mount_point, std::function<void(MountFinding)> done) = 0;
};

}  // namespace berth::client
