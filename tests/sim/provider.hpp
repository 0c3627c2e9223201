#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "client/mount_points.hpp"
#include "csi/plugin.hpp"
#include "runtime/executor.hpp"

namespace berth::sim {

// How one call misbehaves.
struct Fault {
  enum class Kind : uint8_t {
    none,
    refused,     // An error, and nothing is done.
    denied,      // An error, after the work is done.
    pretended,   // Success, and nothing is done.
    reply_lost,  // The work is done, and the caller hears nothing.
    repeated,    // The work is done twice, a while apart.
  };
  Kind kind = Kind::none;
  Duration delay = 1ms;  // Before the work, which is done even if the caller has left.
  csi::Code code = csi::Code::internal;
};

// A machine's directories and mounts.
class Mounts final : public client::MountPoints {
 public:
  struct Mount {
    std::string disk;
    bool is_target = false;
    bool is_dead = false;
  };

  explicit Mounts(Executor& executor) : executor_(executor) {}

  bool exists(const std::string& directory) const override;
  std::vector<std::string> names_in(const std::string& directory) const override;
  void make(const std::string& directory, std::function<void(Status)> done) override;
  void clear(const std::string& directory, std::function<void(Status)> done) override;
  void examine(const std::string& mount_point, std::function<void(client::MountFinding)> done) override;

  std::set<std::string> directories;
  std::map<std::string, Mount> table;  // By mount point.
  uint64_t boot = 0;
  std::function<bool(const std::string& mount_point)> is_in_use;

 private:
  Executor& executor_;
};

struct CallRecord {
  std::string rpc;
  std::string disk;
  std::string machine;  // That it is about.
  std::string instance;
  csi::Call call;
  Instant time;
};

// A cloud's disks and its CSI plugin. It protects nothing, so all safety has to come from Berth, and it
// writes down each broken rule.
class Provider {
 public:
  explicit Provider(Executor& executor) : executor_(executor) {}

  // A plugin process on that machine. Its calls get no answer once the connection has been destroyed, or once
  // `agent` has expired.
  std::unique_ptr<csi::Plugin> start_plugin(const std::string& machine, std::weak_ptr<bool> agent);

  // "ControllerPublishVolume vol-a m1" for each call so far, but for listings.
  std::vector<std::string> history() const;
  size_t count(std::string_view rpc) const;

  std::function<Fault(const CallRecord&)> fault_for = [](const CallRecord&) { return Fault(); };
  // Whether the disk has been taken from that machine, whose mounts may then be left behind.
  std::function<bool(const CallRecord&)> is_fenced = [](const CallRecord&) { return false; };
  bool attaches = true;
  bool stages = true;
  bool lists = true;
  std::map<std::string, Mounts*> machines;
  std::map<std::string, std::set<std::string>> attached;  // Disk -> machines.
  std::vector<CallRecord> calls;
  std::vector<std::string> violations;

 private:
  class Connection;
  struct Pending;

  void begin(const std::shared_ptr<Pending>& call);
  void work_on(const std::shared_ptr<Pending>& call, Fault fault);
  csi::Outcome<csi::Reply> perform(const CallRecord& record);
  csi::Outcome<csi::Reply> mount(const CallRecord& record, const std::string& path, bool is_target);
  csi::Outcome<csi::Reply> unmount(const CallRecord& record, const std::string& path);
  void detach(const CallRecord& record);

  Executor& executor_;
  int processes_ = 0;
  std::map<std::string, std::shared_ptr<Pending>> running_;  // By disk and machine.
  std::deque<Subscription> timers_;
};

}  // namespace berth::sim
