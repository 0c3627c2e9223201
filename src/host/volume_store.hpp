#pragma once

#include <functional>
#include <map>
#include <string>

#include "client/host_volumes.hpp"
#include "host/volume_plugins.hpp"
#include "runtime/turns.hpp"

namespace berth::host {

// Dynamic host volumes, with a file for each so that they are restored without a server. The server holds the
// intent, and repeats a call that a crash cut short.
class VolumeStore final : public client::HostVolumes {
 public:
  // Told why each volume, by ID, cannot be restored, whenever that changes.
  using Watcher = std::function<void(const StringMap& broken)>;

  VolumeStore(std::string records_dir, VolumePlugins& plugins, Executor& executor, Watcher watcher);

  // Reads the records and begins to restore their volumes. It blocks, so it is for start-up.
  Status load();

  void provide(HostVolume volume, std::function<void(Result<HostVolume>)> done) override;
  void remove(HostVolume volume, bool force, std::function<void(Status)> done) override;
  void locate(const std::string& id, std::function<void(Result<std::string>)> done) override;

 private:
  using Made = VolumePlugins::Made;

  std::string record_path(const std::string& id) const { return records_dir_ + "/" + id + ".json"; }
  void create(const HostVolume& volume, const Made& done);
  void save(const HostVolume& volume, const Made& done);
  void forget(const std::string& id, const std::function<void(Status)>& done);
  void restore(const std::string& id);
  void set_problem(const std::string& id, const std::string& problem);

  std::string records_dir_;
  VolumePlugins& plugins_;
  Executor& executor_;
  Watcher watcher_;
  std::map<std::string, HostVolume> volumes_;
  StringMap broken_;
  std::map<std::string, Subscription> retries_;
  Turns turns_;
  Lifetime lifetime_;
};

}  // namespace berth::host
