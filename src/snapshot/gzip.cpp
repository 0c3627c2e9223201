#include "snapshot/gzip.hpp"

#include <array>
#include <limits>

#define ZLIB_CONST
#include <zlib.h>

namespace berth::snapshot {
namespace {

constexpr int gzip_window_bits = MAX_WBITS + 16;
constexpr int zlib_memory_level = 8;

using ZlibBuffer = std::array<Bytef, size_t{32} << 10>;

void give_input(z_stream& stream, std::string_view bytes) {
  BERTH_ASSERT(bytes.size() <= std::numeric_limits<uInt>::max());
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
}

// Calls deflate or inflate once, and appends its output.
int pump(z_stream& stream, int (*convert)(z_stream*, int), int flush, std::string& out) {
  ZlibBuffer buffer{};
  stream.next_out = buffer.data();
  stream.avail_out = buffer.size();
  const int outcome = convert(&stream, flush);
  out.append(reinterpret_cast<const char*>(buffer.data()), buffer.size() - stream.avail_out);
  stream.next_out = nullptr;
  return outcome;
}

}  // namespace

Compressor::Compressor() : stream_(std::make_unique<z_stream>()) {
  const int begun = deflateInit2(stream_.get(), Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window_bits,
                                 zlib_memory_level, Z_DEFAULT_STRATEGY);
  BERTH_ASSERT(begun == Z_OK);
}

Compressor::~Compressor() {
  deflateEnd(stream_.get());
}

std::string Compressor::add(std::string_view piece, bool is_last) {
  give_input(*stream_, piece);
  std::string out;
  do {
    pump(*stream_, deflate, is_last ? Z_FINISH : Z_NO_FLUSH, out);
  } while (stream_->avail_out == 0);
  return out;
}

bool is_gzip(std::string_view bytes) {
  return bytes.starts_with("\x1f\x8b");
}

Result<std::string> decompress(std::string_view bytes, size_t max_bytes) {
  z_stream stream{};
  const int begun = inflateInit2(&stream, gzip_window_bits);
  BERTH_ASSERT(begun == Z_OK);
  give_input(stream, bytes);
  std::string out;
  int outcome = Z_OK;
  while (outcome == Z_OK && out.size() <= max_bytes) {
    outcome = pump(stream, inflate, Z_NO_FLUSH, out);
  }
  const bool has_rest = stream.avail_in > 0;
  inflateEnd(&stream);
  if (out.size() > max_bytes)
    return make_error(ErrorKind::too_large, "it unpacks to more than the limit of {} MiB", max_bytes >> 20);
  if (outcome == Z_BUF_ERROR) return invalid("it is cut short");
  if (outcome != Z_STREAM_END) return invalid("it is damaged, and does not unpack");
  if (has_rest) return invalid("it is damaged: other bytes follow its end");
  return out;
}

}  // namespace berth::snapshot
