#pragma once

#include <string>

#include "shim/descriptor.hpp"
#include "shim/processes.hpp"

namespace berth::shim {

// Learns from the kernel whether it killed for a container's memory limit, since engines can miss that.
// The count is read as the container's process dies, just before the engine removes its cgroup.
class MemoryWatch {
 public:
  void watch(const Process& process);

  int fd() const { return process_.get(); }
  void advance();

  bool saw_kill() const { return saw_kill_; }

 private:
  Descriptor process_;
  std::string counter_path_;
  bool saw_kill_ = false;
};

}  // namespace berth::shim
