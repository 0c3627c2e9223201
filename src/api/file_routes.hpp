#pragma once

#include <functional>
#include <string>
#include <vector>

#include "api/router.hpp"
#include "base/result.hpp"
#include "runtime/executor.hpp"

namespace berth::api {

// What the file routes need to know of an allocation on this node.
struct AllocFiles {
  struct Task {
    std::string name;
    bool started = false;   // Has run, or runs now.
    bool finished = false;  // Will never run again, and all its output is in its log files.
    bool logs_disabled = false;
  };

  std::string directory;  // Holds alloc/ and a directory for each task.
  std::vector<Task> tasks;
};

// Called on the executor's thread: at each request, and a few times a second for a followed log.
using AllocLocator = std::function<Result<AllocFiles>(const std::string& alloc_id)>;

// /v1/client/fs/{ls,stat,cat,readat,stream,logs}/{id}
Routes file_routes(Executor& executor, AllocLocator locate);

}  // namespace berth::api
