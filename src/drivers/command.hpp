#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/result.hpp"

// A further program inside a running task, with the task's user, environment, limits and view of the machine.
namespace berth::drivers {

struct Command {
  std::vector<std::string> args;  // From argv[0] on; never empty.
  bool terminal = false;          // Then all output comes as `out`.
};

// None runs inside a call to the driver. The CommandRun may be destroyed from inside any.
struct CommandCallbacks {
  enum class Stream : uint8_t { out, err };

  // One piece at a time: the next comes only after `more` is called, at once or later.
  std::function<void(Stream, std::string piece, std::function<void()> more)> output;
  // Once, after the last output: the exit code (128 plus the signal, if one ended it), or why there is none.
  std::function<void(Result<int>)> ended;
};

// Usable at once, before the program has started. Destroying it ends the callbacks and hangs up on the
// program, which is killed where the driver can do that.
class CommandRun {
 public:
  virtual ~CommandRun() = default;

  // One piece at a time: `more` runs, later, when the next may be written. Input that the program no
  // longer takes is dropped.
  virtual void write(std::string piece, std::function<void()> more) = 0;
  virtual void close_input() = 0;
  virtual void resize(int rows, int columns) = 0;
};

}  // namespace berth::drivers
