#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "model/requests.hpp"
#include "runtime/descriptor.hpp"

namespace berth::host {

inline constexpr size_t max_listed_files = 100'000;

// What the API may see of an allocation's directory: nothing outside it, and nothing in a task's
// secrets or private directory, whatever links the tasks have made. Refusals are `forbidden`.
//
// Paths are relative to the directory, with or without a leading slash. Every call blocks.
class FileAccess {
 public:
  FileAccess(std::string directory, std::vector<std::string> task_names)
      : directory_(std::move(directory)), task_names_(std::move(task_names)) {}

  Result<FileInfo> describe(std::string_view path) const;
  // Sorted by name. Links are shown, not followed.
  Result<std::vector<FileInfo>> list(std::string_view path) const;
  // For reading. Only a regular file: a pipe or a device could block, or act on being opened.
  Result<Descriptor> open(std::string_view path) const;

 private:
  std::string directory_;
  std::vector<std::string> task_names_;
};

// Whether bytes from the start or the middle of a file look like text.
bool looks_like_text(std::string_view sample);

}  // namespace berth::host
