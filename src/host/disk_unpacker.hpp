#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "host/tar_format.hpp"
#include "shim/descriptor.hpp"

namespace berth::host {

// Unpacks a DiskPacker's archive into an empty directory that nobody else can enter. It only ever creates
// new entries, and only in directories that it has made itself, so no path or link leads it elsewhere.
// It blocks. After an error it is of no further use.
class DiskUnpacker {
 public:
  explicit DiskUnpacker(shim::Descriptor root);

  Status write(std::string_view bytes);
  // Fails unless the archive was whole. Makes it durable.
  Status finish();

 private:
  struct Level {
    shim::Descriptor directory;
    tar::Entry entry;
  };

  Status take_header(std::string_view block);
  Status take_content(std::string_view bytes);
  Status end_content();
  Status create(const std::string& name);
  Status link_to_earlier(const std::string& name) const;
  Status leave_level();

  std::vector<Level> levels_;
  std::string block_;
  tar::Entry entry_;
  std::string long_path_;
  std::string long_link_;
  shim::Descriptor file_;
  uint64_t content_left_ = 0;
  size_t padding_left_ = 0;
  bool ended_ = false;
};

}  // namespace berth::host
