#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "base/values.hpp"
#include "model/node.hpp"

// A run is one attempt at a task, from its start to the end of its last process. The client chooses the
// run's ID and stores it before it calls start(), so after a crash at any instant adopt() can tell what
// became of it. Everything here is called, and calls back, on the executor's thread.
namespace berth::drivers {

struct LogLimits {
  bool disabled = false;
  int max_files = 10;
  int64_t max_file_bytes = int64_t{10} << 20;
};

struct Launch {
  std::string run_id;  // A UUID, never used twice.
  std::string task;
  std::string user;        // Empty for the driver's default.
  RawJson config;          // With every ${...} resolved.
  StringMap env;           // The task's own variables.
  StringMap host_env;      // Inherited where the driver shares the host; `env` overrides it.
  std::string alloc_root;  // Holds alloc/ and the task's directory.
  LogLimits logs;
  std::vector<int> cores;  // The only ones that it may use; empty for any.
};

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
  Timestamp time;         // When it exited.
  std::string problem;    // Why it failed to start or vanished.
  bool may_heal = false;  // Whether another attempt to start could go better.
};

// Neither runs inside a call to the driver. The Run may be destroyed from inside either.
struct RunCallbacks {
  std::function<void(Timestamp)> started;  // At most once; after adopt() it repeats what is past.
  std::function<void(RunEnd)> ended;       // Once, last, and only when no process of the run is left.
};

// Destroying it ends the callbacks and leaves the task alone.
class Run {
 public:
  virtual ~Run() = default;

  // To the main process, if it still lives.
  virtual void signal(int number) = 0;

  // Signals the main process, and kills all processes after `timeout`, even if the agent is gone by
  // then. A repeat sends no second signal and can only bring the deadline forward.
  virtual void stop(int signal_number, Duration timeout) = 0;
};

class Driver {
 public:
  virtual ~Driver() = default;

  virtual std::string_view name() const = 0;

  // Its `attributes` go to the node as they are.
  virtual DriverInfo fingerprint() const = 0;

  virtual std::unique_ptr<Run> start(Launch launch, RunCallbacks callbacks) = 0;

  // Takes up a run of an earlier agent. Never starts anything.
  virtual std::unique_ptr<Run> adopt(const std::string& run_id, RunCallbacks callbacks) = 0;

  // Drops what is kept of an ended run. Until then adopt() gives the same end again.
  virtual void forget(const std::string& run_id) = 0;

  // The runs that have left a trace and are not forgotten. It blocks, so it is for start-up.
  virtual std::vector<std::string> known_runs() const = 0;
};

}  // namespace berth::drivers
