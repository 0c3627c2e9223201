#pragma once

#include <map>
#include <string>
#include <string_view>

#include "docker/containers.hpp"
#include "docker/engine.hpp"
#include "docker/images.hpp"
#include "docker/monitor.hpp"
#include "docker/options.hpp"
#include "docker/pauses.hpp"
#include "docker/run_notes.hpp"
#include "drivers/shim_host.hpp"
#include "drivers/shim_runs.hpp"
#include "runtime/executor.hpp"

namespace berth::docker {

// The parts of one driver, which outlive its runs.
struct Context {
  const Options& options;
  const drivers::ShimHost& host;
  std::string agent_label;
  std::string engine_socket;  // Where shims find the engine.

  Executor& executor;
  Engine& engine;
  Errands& errands;
  EngineMonitor& monitor;
  Images& images;
  Pauses& pauses;
  drivers::ShimRuns& shims;

  // Each run that is not forgotten, by its ID. The note is empty until the run has a container.
  std::map<std::string, RunNote> runs;
  Lifetime lifetime;

  std::string_view name() const { return driver_name(options.flavor); }
};

}  // namespace berth::docker
