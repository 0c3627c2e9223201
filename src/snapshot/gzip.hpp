#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.hpp"

struct z_stream_s;

namespace berth::snapshot {

// The same pieces give the same bytes.
class Compressor {
 public:
  Compressor();
  Compressor(const Compressor&) = delete;
  Compressor& operator=(const Compressor&) = delete;
  ~Compressor();

  // What has become ready, which may be nothing until the last piece.
  std::string add(std::string_view piece, bool is_last = false);

 private:
  std::unique_ptr<z_stream_s> stream_;
};

bool is_gzip(std::string_view bytes);

// An error is a clause about the file.
Result<std::string> decompress(std::string_view bytes, size_t max_bytes);

}  // namespace berth::snapshot
