#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "base/assert.hpp"

namespace berth::testing {

// An empty directory that is removed with its content.
class ScratchDirectory {
 public:
  ScratchDirectory() { BERTH_ASSERT(mkdtemp(path_.data()) != nullptr); }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + '/' + std::string(name); }

  // Both create the file and its parents as needed.
  void write(std::string_view name, std::string_view content) const { put(name, content, std::ios::trunc); }
  void append(std::string_view name, std::string_view content) const { put(name, content, std::ios::app); }

 private:
  void put(std::string_view name, std::string_view content, std::ios::openmode mode) const {
    const std::filesystem::path file = *this / name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, mode) << content;
  }

  std::string path_ = std::filesystem::temp_directory_path() / "berth-test-XXXXXX";
};

}  // namespace berth::testing
