#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/fields.hpp"
#include "base/result.hpp"
#include "base/time.hpp"

namespace berth::local_plugin {

inline constexpr int format_version = 1;

struct Label {
  int format = format_version;
  std::string name;
  std::string snapshot_id;  // These two say what it was copied from.
  std::string volume_id;
  int64_t file_system_bytes = 0;  // The image's size when its file system was made or last grown; 0 for none.
  Timestamp created;
};
BOOST_DESCRIBE_STRUCT(Label, (), (format, name, snapshot_id, volume_id, file_system_bytes, created))

// A volume or a snapshot.
struct Disk {
  std::string key;
  std::string image;  // A path.
  int64_t bytes = 0;
  Label label;

  bool has_file_system() const { return label.file_system_bytes > 0; }
  bool awaits_growth() const { return has_file_system() && label.file_system_bytes < bytes; }
};

// The disks of one kind, each a directory ROOT/KINDs/KEY with an image and its label. A disk is made and
// removed in ROOT/drafts, and moved in one step, so whatever is on the shelf is whole. All of this blocks.
class Shelf {
 public:
  Shelf(std::string root, std::string kind) : root_(std::move(root)), kind_(std::move(kind)) {}

  // Sorted.
  std::vector<std::string> keys() const;
  Result<Disk> with_key(const std::string& key) const;
  Result<Disk> with_id(const std::string& id) const;
  std::optional<Disk> named(const std::string& name) const;

  // `fill` is given the path of an image of `bytes` zeros.
  Result<Disk> add(Label label, int64_t bytes, const std::function<Status(const std::string&)>& fill) const;
  Status enlarge(Disk& disk, int64_t bytes) const;
  Status note_grown(Disk& disk) const;
  // That it does not exist is no error.
  Status remove(const std::string& key) const;

 private:
  std::string directory() const { return root_ + "/" + kind_ + "s"; }

  std::string root_;
  std::string kind_;
};

// Makes a directory and its missing parents for the agent's user alone, and durably.
Status make_private(const std::filesystem::path& path);

// Drafts that no call is working on were left by a crash.
bool has_drafts(const std::string& root);
Status remove_drafts(const std::string& root);

}  // namespace berth::local_plugin
