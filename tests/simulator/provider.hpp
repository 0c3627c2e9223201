#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "chronicle.hpp"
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
  BOOST_DESCRIBE_NESTED_ENUM(Kind, none, refused, denied, pretended, reply_lost, repeated)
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
  Provider(Executor& executor, Chronicle& chronicle) : executor_(executor), chronicle_(chronicle) {}

  // A plugin process on the agent's machine. Its calls get no answer once the connection has been destroyed,
  // or the agent killed.
  std::unique_ptr<csi::Plugin> start_plugin(Process& agent);

  // "ControllerPublishVolume vol-a m1" for each call so far, but for listings.
  std::vector<std::string> history() const;
  size_t count(std::string_view rpc) const;

  std::function<Fault(const CallRecord&)> fault_for = [](const CallRecord&) { return Fault(); };
  // Whether the disk has been taken from that machine, whose mounts may then be left behind.
  std::function<bool(const CallRecord&)> is_fenced = [](const CallRecord&) { return false; };
  bool attaches = true;
  bool stages = true;
  bool lists = true;
  bool expects_detach_before_move = true;
  bool stumbles_over_dead_mounts = false;  // Otherwise it takes one for work that is already done.
  std::map<std::string, Mounts*> machines;
  std::map<std::string, std::set<std::string>> attached;           // Disk -> machines.
  std::set<std::pair<std::string, std::string>> falsely_detached;  // Disks and machines.
  std::vector<CallRecord> calls;
  uint64_t changes = 0;  // Grows with each call that does something.

 private:
  class Connection;
  struct Pending;

  void begin(const std::shared_ptr<Pending>& call);
  void check_order(const CallRecord& record);
  void note_success(const CallRecord& record);
  void work_on(const std::shared_ptr<Pending>& call, Fault fault);
  csi::Outcome<csi::Reply> perform(const CallRecord& record);
  csi::Outcome<csi::Reply> mount(const CallRecord& record, const std::string& path, bool is_target);
  csi::Outcome<csi::Reply> unmount(const CallRecord& record, const std::string& path);
  void detach(const CallRecord& record);

  Executor& executor_;
  Chronicle& chronicle_;
  int processes_ = 0;
  std::map<std::string, std::shared_ptr<Pending>> running_;  // By disk and machine.
  // What Berth has been told, and has not begun to undo.
  std::set<std::pair<std::string, std::string>> said_attached_;  // Disks and machines.
  std::set<std::pair<std::string, std::string>> said_staged_;
  std::set<std::pair<std::string, std::string>> not_said_detached_;  // Since it was said to be attached.
  std::deque<Subscription> timers_;
};

}  // namespace berth::sim
