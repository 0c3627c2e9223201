#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/flags.hpp"
#include "model/allocation.hpp"

// What the flags of `job restart` ask for.
namespace berth::cli {

enum class OnError : uint8_t { ask, fail, go_on };

struct RestartOptions {
  std::vector<std::string> groups;  // None means all, here and for tasks.
  std::vector<std::string> tasks;
  bool all_tasks = false;
  bool reschedule = false;
  bool no_shutdown_delay = false;
  int64_t batch_size = 1;
  bool batch_is_percentage = false;
  std::optional<Duration> batch_wait = 0s;  // Nothing means that the user is asked.
  OnError on_error = OnError::ask;
};

Result<RestartOptions> read_restart_options(const Arguments& arguments);

// Whether the job has the groups and tasks, and can be rescheduled if it is to be.
Status check_restart_options(const RestartOptions& options, const Job& job);

// The running allocations that the options select, by group and name.
std::vector<std::vector<AllocationStub>> restart_batches(const RestartOptions& options,
                                                         std::vector<AllocationStub> allocs);

// Those of the named tasks that the allocation has.
std::vector<std::string> tasks_to_restart(const RestartOptions& options, const AllocationStub& alloc);

}  // namespace berth::cli
