#pragma once

#include <string>

#include "client/supply/feed.hpp"
#include "client/surroundings.hpp"
#include "client/task_files.hpp"
#include "model/allocation.hpp"

namespace berth::client {

// Where the `file` function finds `path`: in the task's directory or, without the sandbox, anywhere. A task's
// own names for its directories, such as /local, are understood.
Result<FilePlace> place_of_file(const Surroundings& around, const Allocation& alloc, const Task& task,
                                const std::string& path);

// Reads it every two seconds.
Subscription watch_file(const Surroundings& around, const std::string& alloc_id, Result<FilePlace> place,
                        Listener listener);

}  // namespace berth::client
