#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"

namespace berth::client {

// Times count from the machine's boot.
struct LeaseDeadline {
  uint64_t epoch = 0;
  Duration ends_at{};
  std::optional<Duration> freeze_at;  // Unset for tasks that the lease does not bind.
  bool operator==(const LeaseDeadline&) const = default;
};

// Where the shims, and the next agent of this boot, learn how long the lease lasts. No call waits for a sync.
class LeaseFiles {
 public:
  virtual ~LeaseFiles() = default;

  // The shims' clock, which goes on while the machine sleeps.
  virtual Duration since_boot() const = 0;

  // Once it has succeeded, the shims that were given path_of(name) obey it.
  virtual Status write(const std::string& name, const LeaseDeadline& deadline) = 0;
  // Nothing unless it was written in this boot.
  virtual std::optional<LeaseDeadline> read(const std::string& name) const = 0;
  virtual void remove(const std::string& name) = 0;
  virtual std::vector<std::string> names() const = 0;
  virtual std::string path_of(const std::string& name) const = 0;

  // Whether a shim has frozen its task since the last call.
  virtual bool take_freeze(const std::string& name) = 0;
};

}  // namespace berth::client
