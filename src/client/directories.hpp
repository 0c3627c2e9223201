#pragma once

#include <functional>
#include <string>

#include "base/result.hpp"
#include "client/releasable.hpp"

namespace berth::client {

// In percent, as df gives them.
struct DiskUse {
  double bytes = 0;
  double inodes = 0;
};

// The allocations' directories. Operations are safe to repeat. `done` runs later, on the executor.
// Releasing an allocation drops its secrets and leaves the rest.
class Directories : public Releasable {
 public:
  using Done = std::function<void(Status)>;

  // Absolute. It holds alloc/ and one directory per task.
  virtual std::string root_of(const std::string& alloc_id) const = 0;

  // Makes whatever is missing of the shared directory and of this task's. `user` may be empty.
  virtual void create(const std::string& alloc_id, const std::string& task, const std::string& user,
                      Done done) = 0;

  // After create(): keeps the task's secrets/ in memory.
  virtual void hold_secrets(const std::string& alloc_id, const std::string& task, int size_mb, Done done) = 0;

  // After create(): puts a file at `path` below the task's directory, in place of any that is there. It makes
  // missing directories on the way, and follows no link.
  virtual void write_file(const std::string& alloc_id, const std::string& task, const std::string& path,
                          std::string content, Done done) = 0;

  // Follows no link. Fails, and leaves that part alone, if something is mounted inside.
  virtual void remove(const std::string& alloc_id, Done done) = 0;

  // Of the file system that they are on. Zero where it cannot be told.
  virtual void measure(std::function<void(DiskUse)> done) = 0;
};

}  // namespace berth::client
