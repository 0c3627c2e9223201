#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/result.hpp"
#include "host/file_access.hpp"

// Reading an allocation's files and logs a piece at a time.
namespace berth::host {

inline constexpr size_t max_piece_bytes = size_t{64} << 10;

struct FilePiece {
  enum class Event { none, truncated, deleted };
  enum class Next {
    more,
    wait,  // There is no more for now.
    end,
  };

  std::string file;
  std::string data;
  int64_t offset = 0;  // In `file`, just past the data.
  Event event = Event::none;
  Next next = Next::more;
};

// next() blocks, and opens what it needs on the first call. One thread at a time.
class FileReader {
 public:
  virtual ~FileReader() = default;
  virtual Result<FilePiece> next() = 0;
};

struct ReadRange {
  int64_t offset = 0;  // Not negative.
  bool from_end = false;
  // If not, reading ends at what was there when it began, however fast that grows.
  bool follow = false;
  // For a log: start with all of its newest file, whatever the offset.
  bool from_newest_file = false;
};

// A followed file ends when its path no longer leads to it. One that is not followed may have a `limit`.
std::unique_ptr<FileReader> read_file(FileAccess access, std::string path, ReadRange range,
                                      std::optional<int64_t> limit = {});

// The files alloc/logs/NAME.0, NAME.1, ... as one, for a `name` such as "web.stdout". Offsets count
// over the files that are left. A followed log never ends by itself.
std::unique_ptr<FileReader> read_log(FileAccess access, std::string name, ReadRange range);

}  // namespace berth::host
