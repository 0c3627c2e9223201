#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "snapshot/archive.hpp"

namespace berth::snapshot {

// One server's scheduled snapshots, in a directory that others may share. Their names give the server and
// the time, so nothing else needs to be stored. All of it waits for the disk.
class Shelf {
 public:
  Shelf(std::string directory, std::string_view server_name, size_t retain);

  // When the latest was taken.
  std::optional<Timestamp> latest() const;

  // Makes the directory if need be.
  Result<Sizes> add(const Ref<Contents>& contents) const;

  // Removes this server's unfinished drafts, and its oldest snapshots beyond `retain`. The one that was taken
  // at `newest` stays, even if the clock was set back before it.
  Status prune(Timestamp newest) const;

 private:
  std::string path_for(Timestamp time) const;

  std::string directory_;
  std::string prefix_;
  size_t retain_;
};

}  // namespace berth::snapshot
