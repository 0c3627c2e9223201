#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/result.hpp"
#include "base/values.hpp"
#include "runtime/lifetime.hpp"

namespace berth::client {

// One `artifact` block, with every ${...} resolved.
struct ArtifactRequest {
  std::string source;
  StringMap options;
  StringMap headers;
  std::string mode;  // "any", "file" or "dir".
  bool insecure = false;

  std::string alloc_root;
  std::string task;
  int64_t index = 0;        // Among the task's artifacts.
  std::string destination;  // From `alloc_root`, without "..".
  std::string owner;        // Empty to leave the files with the agent's user.
};

enum class Fetched : uint8_t {
  on_disk,
  // Some of it is in secrets/, which a reboot empties. Ask again at each start: if it is still there,
  // nothing is downloaded.
  in_memory,
};

class Artifacts {
 public:
  virtual ~Artifacts() = default;

  // Safe to repeat after a failure or a crash. `done` runs once, later. Ending the subscription before
  // that stops the download.
  virtual Subscription fetch(ArtifactRequest request, std::function<void(Result<Fetched>)> done) = 0;
};

}  // namespace berth::client
