#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "runtime/shared_log.hpp"
#include "snapshot/gzip.hpp"

// A snapshot's file: a gzip'd tar of meta.json, state.bin and SHA256SUMS, which is what Nomad's command line
// checks for. state.bin is Berth's own: the table, key and value of each record, each after its length.
namespace berth::snapshot {

inline constexpr int format_version = 1;

inline constexpr size_t max_restore_bytes = size_t{512} << 20;
inline constexpr size_t max_unpacked_bytes = size_t{4} << 30;
// With several servers, the request must fit into one message between them.
inline constexpr size_t max_shared_restore_bytes = size_t{120} << 20;

struct Sizes {
  size_t file = 0;
  size_t unpacked = 0;
};

// `is_shared` is for a cluster of several servers.
Status check_restorable(const Sizes& sizes, bool is_shared);

struct Origin {
  int format = format_version;
  int state_format = 0;  // Of the records.
  std::string release;
  std::string cluster_id;
  Timestamp created;
};
BOOST_DESCRIBE_STRUCT(Origin, (), (format, state_format, release, cluster_id, created))

struct Contents {
  Origin origin;
  uint64_t index = 0;
  std::vector<StorageWrite> records;  // Each must give the same value every time.
};

// Makes the file piece by piece, in little memory. Too slow for the executor's thread.
class Writer {
 public:
  // Encodes every record once, since the archive gives their size before them.
  explicit Writer(Ref<Contents> contents);

  // Empty at the end.
  std::string next();
  // The same bytes again.
  void rewind();

  // Of the whole file, as HTTP's Digest header has it. Goes through it once, and rewinds.
  std::string digest();

  size_t unpacked_bytes() const { return unpacked_bytes_; }

 private:
  Ref<Contents> contents_;
  std::string head_;  // What stands before the records, and after them.
  std::string tail_;
  size_t unpacked_bytes_ = 0;
  std::unique_ptr<Compressor> compressor_;  // Null at the end.
  size_t next_record_ = 0;
};

// A file whose checksums and format have been checked.
class Archive {
 public:
  static Result<Archive> open(std::string_view file);

  const Origin& origin() const { return origin_; }
  uint64_t index() const { return index_; }
  size_t size() const { return records_.size(); }

  // Shows each record, and stops at the visitor's first error.
  Status read(const std::function<Status(const StoredWrite&)>& visit) const;

 private:
  Origin origin_;
  uint64_t index_ = 0;
  Ref<std::string> tar_;
  std::string_view records_;
};

}  // namespace berth::snapshot
