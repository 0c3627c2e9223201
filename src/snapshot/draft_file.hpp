#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"
#include "runtime/descriptor.hpp"

namespace berth::snapshot {

// What follows the final name in that of a draft, before six random characters.
inline constexpr std::string_view draft_mark = ".draft-";

// A file that only its owner can read, and that gets its name once it is whole and durable. Until then it
// lies beside that name, and goes with this object.
class DraftFile {
 public:
  explicit DraftFile(std::string path) : path_(std::move(path)) {}
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  Status open();
  Status write(std::string_view bytes);
  // Replaces what is at the path.
  Status commit();

  const std::string& draft_path() const { return draft_path_; }

 private:
  Error failed_to(std::string_view action) const;

  std::string path_;
  std::string draft_path_;  // Empty while there is no such file.
  Descriptor file_;
};

}  // namespace berth::snapshot
