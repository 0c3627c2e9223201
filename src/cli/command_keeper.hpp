#pragma once

#include <csignal>

#include <sys/types.h>

#include "base/time.hpp"

// The process between Berth and a command that it runs. It adopts the command's orphans, so it can reach all
// that the command has started, and it outlives Berth for long enough to stop them.
//
// It passes on the signals that Berth sends it. Once there has been a signal, it ends only after all of those
// processes. Otherwise it ends with the command. Its exit code is the command's, as a shell would give it.
namespace berth::cli {

// Asks for SIGTERM, and SIGKILL after the grace. The keeper also gets it when Berth dies.
inline constexpr int keeper_stop_signal = SIGUSR1;

struct KeptCommand {
  char* const* argv;
  Duration grace;
  pid_t berth;
  sigset_t signal_mask;  // For the command.
};

// In a new child of Berth, with all signals blocked.
[[noreturn]] void become_keeper(const KeptCommand& command);

}  // namespace berth::cli
