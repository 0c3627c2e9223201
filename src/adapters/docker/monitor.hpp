#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "base/result.hpp"
#include "docker/engine.hpp"
#include "docker/options.hpp"
#include "model/node.hpp"
#include "runtime/executor.hpp"

namespace berth::docker {

// What an engine has said of itself. `info` and `bridge` are JSON, or empty if it gave none.
struct EngineReport {
  EngineIdentity identity;
  std::string info;
  std::string bridge;
};

// The fingerprint of a driver whose engine answers.
DriverInfo describe_engine(const Options& options, const EngineReport& report);

// Knows whether the engine is there. It never blocks, and starts by knowing nothing.
class EngineMonitor {
 public:
  // `changed` runs when fingerprint() has a new answer.
  EngineMonitor(const Options& options, Engine& engine, Executor& executor, std::function<void()> changed);

  const DriverInfo& fingerprint() const { return fingerprint_; }
  bool is_podman() const { return report_.identity.is_podman; }
  bool has_unified_cgroups() const { return has_unified_cgroups_; }

  // `ready` runs, later, once the engine is believed to be there.
  Subscription when_ready(std::function<void()> ready);
  // A call has had no answer, so it is believed no longer until it has answered again.
  void doubt();

 private:
  void ping();
  void probe();
  void ask_for_bridge();
  void settle(DriverInfo fingerprint);
  void lose(const Error& why);
  void wake_waiters();

  const Options& options_;
  Engine& engine_;
  Executor& executor_;
  std::function<void()> changed_;

  EngineReport report_;
  DriverInfo fingerprint_;
  bool is_ready_ = false;
  bool has_unified_cgroups_ = false;
  Instant probe_due_;
  std::map<int64_t, std::function<void()>> waiters_;
  int64_t next_waiter_ = 0;
  Subscription step_;
  Subscription waking_;
};

}  // namespace berth::docker
