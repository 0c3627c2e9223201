#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <sys/types.h>

#include "net/event_loop.hpp"
#include "runtime/descriptor.hpp"

namespace berth::etcd {

// The path of `name`, which is sought on the PATH and in the usual places unless it has a slash.
// The error names the package.
Result<std::string> find_program(const std::string& name);

// A running etcd. It dies with this object, and with the agent. Its log becomes the agent's debug lines.
class Process {
 public:
  using Ended = std::function<void(std::string how)>;

  // `ended` may destroy the process.
  static Result<std::unique_ptr<Process>> start(net::EventLoop& loop, const std::string& program,
                                                std::vector<std::string> arguments,
                                                const std::string& directory, Ended ended);
  Process(const Process&) = delete;
  ~Process();

  // Asks it to end, and kills it if it takes long.
  void stop();

 private:
  Process(net::EventLoop& loop, pid_t pid, Descriptor output, Ended ended);

  void read_output();
  void take_line(const std::string& line);
  int reap();

  net::EventLoop& loop_;
  pid_t pid_;
  Descriptor output_;
  Ended ended_;
  std::string unfinished_line_;
  std::string last_complaint_;
  bool is_complaint_grave_ = false;
  Subscription reading_;
  Subscription patience_;
};

}  // namespace berth::etcd
