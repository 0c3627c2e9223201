#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "client/releasable.hpp"
#include "model/volume_layout.hpp"

namespace berth::client {

// What one mount needs inside a volume.
struct VolumeInterior {
  std::string root;  // The volume's directory on this node.
  std::optional<VolumeOwner> owner;
  std::vector<std::string> subdirectory;
  bool is_writable = true;  // If not, nothing is made.

  std::string alloc_id;
  std::string request;  // The label of the `volume` block.
  std::string user;     // Tells this mount from the allocation's others.
};

// A driver mounts by path, and whoever writes to a volume can put a link in a subdirectory's place. So the
// subdirectory is mounted on a path that only the agent controls, until it is released.
class VolumeInteriors : public Releasable {
 public:
  // Sets the owner, makes the subdirectory and gives the path to mount. Safe to repeat. `done` runs later,
  // with an `invalid` error if trying again would not help.
  virtual void prepare(VolumeInterior interior, std::function<void(Result<std::string>)> done) = 0;

  // Like release(), for one volume. It fails while anything on the node has such a mount open.
  virtual void release_volume(const std::string& alloc_id, const std::string& request,
                              std::function<void(Status)> done) = 0;
};

}  // namespace berth::client
