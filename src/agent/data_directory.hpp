#pragma once

#include <memory>
#include <string>

#include <sys/types.h>

#include "base/result.hpp"
#include "runtime/descriptor.hpp"

namespace berth::agent {

// The directory of one agent, which no other may use meanwhile.
class DataDirectory {
 public:
  static Result<std::unique_ptr<DataDirectory>> open(const std::string& path);
  // Removed again by the destructor.
  static Result<std::unique_ptr<DataDirectory>> make_temporary();

  DataDirectory(const DataDirectory&) = delete;
  DataDirectory& operator=(const DataDirectory&) = delete;
  ~DataDirectory();

  const std::string& path() const { return path_; }
  bool is_temporary() const { return temporary_; }

 private:
  DataDirectory(std::string path, Descriptor lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  std::string path_;
  Descriptor lock_;
  bool temporary_ = false;
};

// With any parents that are missing. One that exists keeps its mode.
Status make_directory(const std::string& path, mode_t mode);

}  // namespace berth::agent
