#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shim/descriptor.hpp"

namespace berth::shim {

// One output stream of a task, as the files PREFIX0, PREFIX1, ... of which the latest few are kept.
// The task can write to their directory, so only plain files with a single name are ever opened.
class LogFiles {
 public:
  // Carries on in the highest-numbered file that is there.
  LogFiles(Descriptor directory, std::string prefix, int64_t max_files, int64_t max_bytes);

  // What cannot be written is dropped: a full disk must not hold up the task.
  void append(std::string_view bytes);

 private:
  std::vector<int64_t> existing_numbers() const;
  std::string name_of(int64_t number) const { return prefix_ + std::to_string(number); }
  bool open_file();
  void rotate();
  size_t share_for_this_file(std::string_view bytes) const;

  Descriptor directory_;
  std::string prefix_;
  int64_t max_files_;
  size_t max_bytes_;

  Descriptor file_;
  int64_t number_ = 0;
  size_t size_ = 0;
  bool at_line_start_ = true;
};

}  // namespace berth::shim
