#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"
#include "drivers/launch.hpp"
#include "drivers/usage.hpp"

namespace berth::drivers {

// The cgroup directories that a process is to be in. Empty to stay where it is.
struct CgroupPlace {
  std::string unified;              // Version 2.
  std::vector<std::string> legacy;  // Version 1: one per hierarchy.
  std::string oom_counter;          // The file that counts kills for lack of memory.
};

// One cgroup per run, named by the run's ID, so agents that share a host never meet.
// Where cgroups cannot be written, places are empty. Calls block briefly and may come from any thread.
class Cgroups {
 public:
  virtual ~Cgroups() = default;

  virtual bool can_limit_memory() const = 0;

  // Where shims live, out of reach of whoever stops the agent's own cgroup.
  virtual CgroupPlace place_for_shims() const = 0;

  // With those of the limits for which the machine has a controller.
  virtual Result<CgroupPlace> create(const std::string& run_id, const Limits& limits) const = 0;

  virtual void move_to_cores(const std::string& run_id, const std::vector<int>& cores) const = 0;
  virtual Usage measure(const std::string& run_id) const = 0;

  // Kills what is in the run's cgroup and removes it. False while a process is left: call again.
  virtual bool destroy(const std::string& run_id) const = 0;
};

}  // namespace berth::drivers
