#pragma once

#include <string>
#include <vector>

#include <sys/types.h>

#include "shim/descriptor.hpp"
#include "shim/protocol.hpp"
#include "shim/record.hpp"

namespace berth::shim {

// Like fork(), but the child is in these cgroups. There, `joined` says whether that worked.
pid_t fork_into(const std::string& unified, const std::vector<std::string>& legacy, bool& joined);

// Follows no link below `alloc_root`.
Descriptor open_log_directory(const std::string& alloc_root);

struct TaskFiles {
  const Descriptor& output;
  const Descriptor& errors;
  const Descriptor& record;
};

// Starts the task, and returns once its program runs or has failed to. The result has `started_at` or
// `failed_step`. A record with the process's identity is in `files.record` before the program runs.
RunRecord spawn_task(const Spec& spec, const TaskFiles& files);

int64_t wall_clock_nanos();

}  // namespace berth::shim
