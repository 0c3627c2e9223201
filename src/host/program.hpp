#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"
#include "base/values.hpp"
#include "runtime/executor.hpp"
#include "runtime/lifetime.hpp"
#include "runtime/poller.hpp"

// Running a helper program to its end, such as a plugin or a version probe. Tasks are the shim's affair.
namespace berth::host {

inline constexpr size_t kept_error_bytes = size_t{16} << 10;

struct Program {
  std::vector<std::string> argv;  // A first word without a slash is sought on the agent's PATH.
  StringMap env;                  // All that it gets. See agent_environment().
  std::string work_dir;           // Empty for the agent's.
  std::string input;
  Duration timeout = std::chrono::minutes(1);
  size_t max_output_bytes = size_t{1} << 20;
};

struct ProgramEnd {
  int exit_code = 0;  // 128 plus the number if a signal ended it.
  int signal = 0;
  std::string output;
  std::string errors;  // The last `kept_error_bytes` of its standard error.

  bool succeeded() const { return exit_code == 0; }
  // For a message: "exit code 2: " and the end of its standard error, on one line.
  std::string problem() const;
};

using ProgramCallback = std::function<void(Result<ProgramEnd>)>;

// Starts the program in a session of its own, with no terminal and no descriptor but the standard three.
// `done` runs once, when it has exited, even if children of it still hold its output open. The errors:
//   not_found    there is no such program
//   unavailable  it passed its timeout, and its process group was killed
//   too_large    it wrote more than `max_output_bytes`, and its process group was killed
//   internal     it could not be started
// Ending the subscription before that kills the process group. An agent that is itself killed leaves
// the program running.
Subscription run_program(Executor& executor, Poller& poller, Program program, ProgramCallback done);

// The agent's own variables, for a program that should inherit them.
StringMap agent_environment();

// Whether a program that run_program started with this variable still runs, also for an agent that has
// since been killed. Its children and the daemons that it left do not count. It blocks.
bool is_running_with(const std::string& variable, const std::string& value);

}  // namespace berth::host
