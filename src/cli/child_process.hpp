#pragma once

#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "base/result.hpp"
#include "base/time.hpp"
#include "runtime/descriptor.hpp"

namespace berth::cli {

// A local program that shares the command's streams, and is passed the signals that would end the command.
// One at a time.
class ChildProcess {
 public:
  ChildProcess() = default;
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  Status start(std::vector<std::string> words);

  // Its exit code, as a shell would give it, or nothing if it still runs after `patience`.
  std::optional<int> wait(Duration patience);

  // SIGTERM, and SIGKILL after `grace`.
  void stop(Duration grace);

 private:
  void send_signal(int number) const;

  pid_t pid_ = 0;
  bool has_own_group_ = false;
  Descriptor signals_;  // A pipe that carries each signal's number.
  Descriptor signals_in_;
};

}  // namespace berth::cli
