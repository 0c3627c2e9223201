#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "drivers/driver.hpp"
#include "drivers/shim_host.hpp"
#include "runtime/executor.hpp"
#include "runtime/poller.hpp"

namespace berth::drivers {

// The options of `plugin "raw_exec"`.
struct RawExecOptions {
  bool enabled = false;
  std::vector<std::string> denied_envvars;  // Names, with "*" for any text.
  std::string denied_host_uids;             // As in "0,10-15".
  std::string denied_host_gids;
};

// Make it even when it is disabled, so that tasks from before are still looked after.
// Fails on malformed options, or if `runs_dir` cannot be made.
Result<std::unique_ptr<Driver>> make_raw_exec(RawExecOptions options, ShimHost host, Executor& executor,
                                              Poller& poller);

}  // namespace berth::drivers
