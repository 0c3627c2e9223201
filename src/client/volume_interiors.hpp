#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "model/volume_layout.hpp"

namespace berth::client {

// What one mount needs inside a volume.
struct VolumeInterior {
  std::string root;  // The volume's directory on this node.
  std::optional<VolumeOwner> owner;
  std::vector<std::string> subdirectory;
  bool is_writable = true;  // If not, nothing is made.
};

class VolumeInteriors {
 public:
  virtual ~VolumeInteriors() = default;

  // Sets the owner, makes the subdirectory and gives the path to mount. Safe to repeat. `done` runs later,
  // with an `invalid` error if trying again would not help.
  virtual void prepare(VolumeInterior interior, std::function<void(Result<std::string>)> done) = 0;
};

}  // namespace berth::client
