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
// Signals reach all that it has started, and if the command dies they are stopped. One at a time.
class ChildProcess {
 public:
  explicit ChildProcess(Duration grace) : grace_(grace) {}
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  Status start(std::vector<std::string> words);

  // Its exit code, as a shell would give it, or nothing if it still runs after `patience`. After a signal,
  // it runs for as long as anything that it has started does.
  std::optional<int> wait(Duration patience);

  // SIGTERM, and SIGKILL after the grace.
  void stop();

 private:
  Duration grace_;
  pid_t keeper_ = 0;
  Descriptor signals_;  // A pipe that carries each signal's number.
  Descriptor signals_in_;
};

}  // namespace berth::cli
