#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"
#include "base/values.hpp"
#include "drivers/command.hpp"
#include "drivers/launch.hpp"
#include "drivers/own_network.hpp"
#include "drivers/usage.hpp"
#include "model/node.hpp"
#include "runtime/lifetime.hpp"

// A run is one attempt at a task, from its start to the end of its last process. The client chooses the
// run's ID and stores it before it calls start(), so after a crash at any instant adopt() can tell what
// became of it. Everything here is called, and calls back, on the executor's thread.
namespace berth::drivers {

struct RunEnd {
  enum class Kind {
    exited,
    failed_to_start,  // The task's program never ran.
    never_launched,   // No trace of the run: start() did not get that far, or the machine lost power.
    vanished,         // It may have run, but how it ended is not known.
  };

  Kind kind = Kind::exited;
  int exit_code = 0;  // 128 plus the signal, if one ended it.
  int signal = 0;
  bool out_of_memory = false;  // The kernel killed it for passing its limit.
  Timestamp time;              // When it exited.
  std::string problem;         // Why it failed to start or vanished.
  bool may_heal = false;       // Whether another attempt to start could go better.
};

// None runs inside a call to the driver. The Run may be destroyed from inside `started` and `ended`.
struct RunCallbacks {
  std::function<void(Timestamp)> started;  // At most once; after adopt() it repeats what is past.
  std::function<void(RunEnd)> ended;       // Once, last, and only when no process of the run is left.
  // May be null. Tells the user of a slow step, such as a pull, as a task event.
  std::function<void(std::string message, StringMap details)> progress;
};

// Destroying it ends the callbacks and leaves the task alone.
class Run {
 public:
  virtual ~Run() = default;

  // To the main process, if it still lives.
  virtual void signal(int number) = 0;

  // Signals the main process, and kills all processes after `timeout`, even if the agent is gone by
  // then. A repeat sends no second signal and can only bring the deadline forward.
  // Before `started` it may instead give up on the start, which then ends as never launched.
  virtual void stop(int signal_number, Duration timeout) = 0;

  // For a started task without reserved cores, when others reserve or free some. Never empty.
  virtual void move_to_cores(std::vector<int> cores) = 0;

  // These two are for after `started`. They answer later. A measurement is dropped with the Run, but a
  // command outlives that object and ends with the task.
  virtual std::unique_ptr<CommandRun> exec(Command command, CommandCallbacks callbacks) = 0;
  virtual void measure(std::function<void(Result<Usage>)> done) = 0;

  // Like measure(). Only for the runs of a driver whose tasks see an image.
  virtual void locate(std::function<void(Result<OwnNetwork>)> /*done*/) {}
};

// Neither runs inside a call to the driver. The subscription may be dropped from inside either.
struct PullCallbacks {
  std::function<void(std::string message, StringMap details)> progress;
  std::function<void(Status)> done;  // An `invalid` error is one that another attempt cannot mend.
};

// The files that a driver's tasks see.
enum class FileView : uint8_t {
  host,    // The node's own, so no volume can be mounted.
  chroot,  // Chosen parts of the node's, with /alloc, /local and /secrets.
  image,   // An image's, with the same three. Nothing of the agent's environment is inherited.
};

class Driver {
 public:
  virtual ~Driver() = default;

  virtual std::string_view name() const = 0;

  virtual FileView file_view() const = 0;

  // What is known now; it does not wait. Its `attributes` go to the node as they are.
  virtual DriverInfo fingerprint() const = 0;
  // `changed` runs whenever fingerprint() may have a new answer. One watcher at a time.
  virtual Subscription watch(std::function<void()> /*changed*/) { return {}; }

  // Gets the image that a resolved task config names, ahead of start(), and keeps it for as long as the
  // subscription lasts. Nothing, and no callback, if there is no image to pull.
  virtual std::optional<Subscription> pull(const RawJson& /*config*/, const PullCallbacks& /*callbacks*/) {
    return std::nullopt;
  }

  virtual std::unique_ptr<Run> start(Launch launch, RunCallbacks callbacks) = 0;

  // Takes up a run of an earlier agent. Never starts anything.
  virtual std::unique_ptr<Run> adopt(const std::string& run_id, RunCallbacks callbacks) = 0;

  // Drops what is kept of an ended run. Until then adopt() gives the same end again.
  virtual void forget(const std::string& run_id) = 0;

  // The runs that have left a trace and are not forgotten. It blocks, so it is for start-up.
  virtual std::vector<std::string> known_runs() const = 0;
};

}  // namespace berth::drivers
