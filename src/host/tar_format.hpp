#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.hpp"

// The headers of GNU tar, as far as a snapshot of a disk needs them. No I/O.
namespace berth::host::tar {

inline constexpr size_t block_bytes = 512;

enum class Type : char {
  file = '0',
  hard_link = '1',
  symbolic_link = '2',
  directory = '5',
  fifo = '6',
  // The content of these two is the path, or the link, of the entry that follows.
  long_path = 'L',
  long_link = 'K',
};

struct Entry {
  Type type = Type::file;
  std::string path;
  std::string link;
  uint64_t mode = 0;
  uint64_t uid = 0;
  uint64_t gid = 0;
  uint64_t size = 0;
  uint64_t modified = 0;  // Seconds since 1970.
  bool operator==(const Entry&) const = default;
};

// All that goes before the entry's content.
std::string encode(const Entry& entry);
// One block.
Result<Entry> decode(std::string_view block);

// The zeros that follow content of this size.
inline size_t padding(uint64_t size) {
  return (block_bytes - size % block_bytes) % block_bytes;
}

}  // namespace berth::host::tar
