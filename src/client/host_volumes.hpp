#pragma once

#include <functional>
#include <string>

#include "base/result.hpp"
#include "model/host_volume.hpp"

namespace berth::client {

// A node's dynamic host volumes. Calls for one volume take effect in order, after it has been restored, and
// are safe to repeat. `done` runs later.
class HostVolumes {
 public:
  virtual ~HostVolumes() = default;

  // Makes or updates it, or takes note of one without a plugin. The result has its path and capacity.
  virtual void provide(HostVolume volume, std::function<void(Result<HostVolume>)> done) = 0;

  // The data of one without a plugin stays. With `force` it is forgotten even if its plugin fails.
  virtual void remove(HostVolume volume, bool force, std::function<void(Status)> done) = 0;

  // Its path. Fails if it could not be restored.
  virtual void locate(const std::string& id, std::function<void(Result<std::string>)> done) = 0;
};

}  // namespace berth::client
