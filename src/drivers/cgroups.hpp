#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"

namespace berth::drivers {

// The cgroup directories that a process is to be in. Empty to stay where it is.
struct CgroupPlace {
  std::string unified;              // Version 2.
  std::vector<std::string> legacy;  // Version 1: one per hierarchy.
};

// One cgroup per run, named by the run's ID, so agents that share a host never meet.
// Where cgroups cannot be written, places are empty. Calls block briefly and may come from any thread.
class Cgroups {
 public:
  virtual ~Cgroups() = default;

  // Where shims live, out of reach of whoever stops the agent's own cgroup.
  virtual CgroupPlace place_for_shims() const = 0;

  virtual Result<CgroupPlace> create(const std::string& run_id) const = 0;

  // Kills what is in the run's cgroup and removes it. False while a process is left: call again.
  virtual bool destroy(const std::string& run_id) const = 0;
};

}  // namespace berth::drivers
