#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "shim/container.hpp"
#include "shim/descriptor.hpp"
#include "shim/program/backstop.hpp"
#include "shim/program/container/agent_links.hpp"
#include "shim/program/container/engine_call.hpp"
#include "shim/program/container/memory_watch.hpp"
#include "shim/program/container/output.hpp"
#include "shim/program/container/signals.hpp"
#include "shim/protocol.hpp"
#include "shim/record.hpp"

namespace berth::shim {

// Owns the run of a container that the agent has created: starts it, follows it through restarts of the
// engine, and records its end. No step waits for the engine, so deadlines hold whatever that does.
class ContainerKeeper {
 public:
  ContainerKeeper(Spec spec, Descriptor listener, Backstop& backstop);

  // Returns when the container has ended, its output is in the logs, and the record says so.
  void run();

 private:
  enum class Phase : uint8_t { attaching, starting, inspecting, waiting, draining, done };

  void prepare();
  void wait_for_work() const;
  void advance();
  void ask(Phase phase, std::chrono::milliseconds pause = {});
  void send_question();

  void on_start_answered(const EngineCall& call);
  void on_inspected(const EngineCall& call);
  void on_waited(const EngineCall& call);
  void note_start();
  void note_end(int64_t exit_code, bool engine_saw_oom = false);
  void note_refusal(const EngineCall& call);
  void go_without_engine();
  void fail(std::string_view at, int error_number);
  void finish();

  Spec spec_;
  AgentLinks agents_;
  Backstop& backstop_;
  ContainerOutput output_;
  ContainerSignals signals_;
  MemoryWatch memory_;
  Descriptor record_file_;
  RunRecord record_;
  ContainerOutcome outcome_;

  Phase phase_ = Phase::attaching;
  std::optional<EngineCall> question_;
  Clock::time_point ask_at_ = never;
  Clock::time_point give_up_at_ = never;  // On the engine, once the container is known to have ended.
  std::optional<int64_t> exit_code_;      // As a wait gave it.
};

}  // namespace berth::shim
