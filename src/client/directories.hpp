#pragma once

#include <functional>
#include <string>

#include "base/result.hpp"

namespace berth::client {

// The allocations' directories. Both operations are safe to repeat. `done` runs later, on the executor.
class Directories {
 public:
  using Done = std::function<void(Status)>;

  virtual ~Directories() = default;

  // Absolute. It holds alloc/ and one directory per task.
  virtual std::string root_of(const std::string& alloc_id) const = 0;

  // Makes whatever is missing of the shared directory and of this task's. `user` may be empty.
  virtual void create(const std::string& alloc_id, const std::string& task, const std::string& user,
                      Done done) = 0;

  // Follows no link. Fails, and leaves that part alone, if something is mounted inside.
  virtual void remove(const std::string& alloc_id, Done done) = 0;
};

}  // namespace berth::client
