#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace berth::shim {

// Within one boot, `pid` and `start_ticks` together name one process.
struct Process {
  int pid = 0;
  int64_t start_ticks = 0;
  int parent = 0;
  int session = 0;
  bool dead = false;  // It only waits to be reaped.
};

inline bool is_same(const Process& left, const Process& right) {
  return left.pid == right.pid && left.start_ticks == right.start_ticks;
}

std::optional<Process> find_process(int pid);
std::vector<Process> list_processes();

// Those of `all` that descend from one of `ancestors`, parents first.
std::vector<Process> descendants_of(const std::vector<int>& ancestors, const std::vector<Process>& all);

// Sends SIGKILL, unless the number has passed to another process.
void kill_process(const Process& process);

}  // namespace berth::shim
