#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "runtime/shared_log.hpp"

// Writes as bytes: the state's format, then each write's table, key and value with their lengths. That is
// cut into chunks that etcd takes, and each is compressed.
namespace berth::replication {

// Before compression. etcd refuses a request of more than 1.5 MiB.
inline constexpr size_t chunk_bytes = size_t{1} << 20;

using Chunks = std::vector<std::string>;

// Gives one chunk at a time, so that a large state is never in memory twice.
class Packer {
 public:
  Packer(std::vector<StorageWrite> writes, int format_version);

  bool is_finished() const { return next_write_ == writes_.size() && unpacked_.empty(); }
  // Slow, and safe on any thread.
  Result<std::string> next();

 private:
  std::vector<StorageWrite> writes_;
  size_t next_write_ = 0;
  std::string unpacked_;
};

// `chunks` must outlast the source. A format later than `format_version` is an error.
WriteSource unpack(const Chunks& chunks, int format_version);

}  // namespace berth::replication
