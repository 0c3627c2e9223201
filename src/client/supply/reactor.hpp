#pragma once

#include <functional>
#include <optional>
#include <string>

#include "client/supply/context.hpp"
#include "client/supply/supply.hpp"

namespace berth::client {

// Tells a running task of changes to its supplies, as their change_mode says.
class Reactor {
 public:
  struct Questions {
    // Nothing while some are on their way, since a task should hear of those that belong together at once.
    std::function<std::optional<Supplies>()> present;
    // If not, a restart is put off: it would only stop the task.
    std::function<bool()> can_start;
  };

  Reactor(const SupplyContext& context, Questions ask) : context_(context), ask_(std::move(ask)) {}

  // Call it when the supplies may have changed, and when the task has started.
  void check();

 private:
  void follow_run();
  bool can_restart() const;
  void settle_unchanged(const Supplies& supplies);
  void react(const Supplies& changed);
  void send_signals(const Supplies& changed);
  void run_scripts(Supplies changed, size_t next);
  void conclude_script(const ChangeScript& script, const Result<int>& exit_code);
  void mark_given(const Supplies& told);

  const SupplyContext& context_;
  Questions ask_;
  std::string run_id_;  // What follows is about this run.
  enum class Phase : uint8_t { idle, splaying, due, scripting } phase_ = Phase::idle;
  Subscription timer_;
  std::unique_ptr<drivers::CommandRun> script_;
};

}  // namespace berth::client
