#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sys/stat.h>

#include "base/result.hpp"
#include "shim/descriptor.hpp"

namespace berth::host {

// Each level holds a descriptor, on both sides of a transfer.
inline constexpr size_t max_disk_depth = 256;

// One of the directories that make up a disk, such as {"alloc", "data"}.
struct DiskPart {
  std::string parent;
  std::string name;
};

std::vector<DiskPart> disk_parts(const std::vector<std::string>& tasks);

// Turns a disk into a tar archive, parents first. It follows no link, and leaves out sockets, devices
// and whatever is mounted inside. It blocks.
class DiskPacker {
 public:
  DiskPacker(std::string root, std::vector<DiskPart> parts)
      : root_(std::move(root)), parts_(std::move(parts)) {}

  // "" after the last piece.
  Result<std::string> next();

 private:
  struct Level {
    shim::Descriptor directory;
    std::string path;  // With a final slash, unless it is empty.
    std::vector<std::string> left;
  };

  Status open_root();
  Status add_entry(const std::string& name, std::string& piece);
  Status add_content(std::string& piece);
  std::vector<std::string> names_in(const shim::Descriptor& directory, const std::string& name) const;

  std::string root_;
  std::vector<DiskPart> parts_;
  bool begun_ = false;
  bool ended_ = false;
  std::optional<int64_t> mount_;
  std::vector<Level> levels_;
  std::map<std::pair<dev_t, ino_t>, std::string> linked_;  // The first path of each file with several.

  shim::Descriptor file_;
  std::string file_path_;
  uint64_t file_size_ = 0;
  uint64_t file_left_ = 0;
};

}  // namespace berth::host
