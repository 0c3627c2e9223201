#pragma once

#include <string>
#include <string_view>

#include "client/interpolation.hpp"
#include "client/surroundings.hpp"
#include "model/allocation.hpp"

namespace berth::client {

// All that ${...} can refer to in `task`, but for what its templates set. For a null task, in the group.
// `tokens` are the task's variables that hold credentials.
Variables task_variables(const Surroundings& around, const Allocation& alloc, const Task* task,
                         const StringMap& tokens = {});

// Where a file's `destination` lies in the allocation's directory. The task's directories are meant as the
// node sees them, and any other absolute path starts at the task's. Unknown references stay as written.
Result<std::string> place_in_allocation(const Surroundings& around, const Allocation& alloc, const Task& task,
                                        Variables variables, std::string_view destination);

}  // namespace berth::client
