#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "client/releasable.hpp"

namespace berth::client {

inline constexpr size_t max_read_file_bytes = size_t{16} << 20;

struct TaskFile {
  std::string
      path;  // From the allocation's directory. It stays inside its first part, whatever links it meets.
  std::string content;
  int mode = 0644;
  std::optional<int> uid;
  std::optional<int> gid;
  std::string only_for_user;  // If the node knows this user, nobody else may read the file.
};

// A file, and the directory that its path and the links on the way may not leave.
struct FilePlace {
  std::string root;  // From the allocation's directory.
  std::string path;  // From `root`. An absolute one is the node's, and is not confined.
};

// The files that a node keeps up to date for running tasks. Calls about one allocation take effect in the
// order made, and each `done` runs later.
class TaskFiles : public Releasable {
 public:
  using Done = std::function<void(Status)>;
  using Read = std::function<void(Result<std::string>)>;

  // A reader sees a file's old content or its new. None is replaced unless all could be written.
  virtual void put(const std::string& alloc_id, std::vector<TaskFile> files, Done done) = 0;

  // Fails as `not_found` if there is no such file, and as `forbidden` if it is out of bounds.
  virtual void read(const std::string& alloc_id, FilePlace place, Read done) = 0;

  // One secret text for each task, which outlives the agent but not the allocation, and is kept off the disk.
  virtual void remember(const std::string& alloc_id, const std::string& task, std::string text,
                        Done done) = 0;
  // Empty if there is none. It answers at once, from memory.
  virtual std::string recall(const std::string& alloc_id, const std::string& task) const = 0;
};

}  // namespace berth::client
