#pragma once

#include <csignal>
#include <vector>

#include <sys/types.h>

#include "shim/descriptor.hpp"
#include "shim/protocol.hpp"

namespace berth::shim {

// The further programs that run inside the task. Their input and output go straight to the agent.
class Commands {
 public:
  void start(const Spec& spec, pid_t task, const ExecRequest& request, Descriptor reports);

  // For any child of the shim, before it is reaped.
  void note_exit(pid_t pid, int exit_code);

  // The agent sends nothing on them, so one that is readable has been hung up.
  void for_each_socket(const auto& visit) const {
    for (const Running& command : running_) {
      visit(command.reports);
    }
  }

  void hang_up_if(const auto& is_readable) {
    std::erase_if(running_, [&](const Running& command) {
      if (!is_readable(command.reports)) return false;
      kill(-command.pid, SIGKILL);
      kill(command.pid, SIGKILL);  // It may not have made its group yet.
      return true;
    });
  }

 private:
  struct Running {
    pid_t pid;
    Descriptor reports;
  };

  std::vector<Running> running_;
};

}  // namespace berth::shim
