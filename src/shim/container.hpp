#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "shim/processes.hpp"

// What the agent and the shim of a container share, beyond the Spec and the RunRecord.
namespace berth::shim {

// What does not fit in the record. It is written before the record says that the run has finished.
struct ContainerOutcome {
  int64_t lost = 0;     // It has ended, but the engine has no exit code for it or stays away.
  int64_t refused = 0;  // The engine did not start it.
  // The engine's answer to that. The status is zero if there was none.
  int64_t status = 0;
  std::string answer;

  static void fields(auto& self, auto&& visit) {
    visit("lost", self.lost);
    visit("refused", self.refused);
    visit("status", self.status);
    visit("answer", self.answer);
  }
};

inline std::string outcome_path(const std::string& record_path) {
  return record_path + ".outcome";
}

// The `failed_step` of a container that the engine did not start.
inline constexpr std::string_view engine_step = "engine";

// `berth-shim --pause [PROGRAM ARGS...]` is the process of a pause container. It enters the network
// namespace that is mounted here, writes this line, and then sleeps or runs the program.
inline constexpr std::string_view pause_flag = "--pause";
inline constexpr std::string_view pause_namespace_path = "/berth-network";
inline constexpr std::string_view pause_ready_line = "ready\n";

// The process that an engine calls `pid`, if it is that here too: an engine may be in another namespace
// or on another machine.
std::optional<Process> find_container_process(int64_t pid, const std::string& container_id);

}  // namespace berth::shim
