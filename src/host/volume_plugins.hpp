#pragma once

#include <functional>
#include <map>
#include <string>

#include "host/program.hpp"
#include "model/host_volume.hpp"

namespace berth::host {

// Calls host volume plugins: mkdir, and the programs in a directory. A volume without a plugin is only looked
// at. `done` runs later. Destroying this kills the programs and ends the callbacks.
class VolumePlugins {
 public:
  using Made = std::function<void(Result<HostVolume>)>;

  VolumePlugins(std::string plugin_dir, std::string volumes_dir, Executor& executor, Poller& poller);

  // `done` gets the node's attribute for each program that gives its version.
  void discover(const std::function<void(const StringMap&)>& done);

  // The result has its path and capacity. An `unavailable` error means that some of it may have been made.
  void create(const HostVolume& volume, Made done);
  // After the agent's start. The plugin of a directory that has gone missing is not asked for an empty one.
  void restore(const HostVolume& volume, Made done);
  void remove(const HostVolume& volume, std::function<void(Status)> done);

 private:
  void look_at(const HostVolume& volume, Made done);
  void outwait_earlier_call(const std::string& volume_id, Instant deadline, std::function<void()> then);
  void run_create(const HostVolume& volume, Made done);
  void run_delete(const HostVolume& volume, std::function<void(Status)> done);
  void run(const std::string& plugin, const std::string& operation, const StringMap& env,
           ProgramCallback done);
  StringMap environment_for(const HostVolume& volume) const;

  std::string plugin_dir_;
  std::string volumes_dir_;
  Executor& executor_;
  Poller& poller_;
  uint64_t last_call_ = 0;
  std::map<uint64_t, Subscription> calls_;
  std::map<std::string, Subscription> pauses_;  // By volume.
  Lifetime lifetime_;
};

}  // namespace berth::host
