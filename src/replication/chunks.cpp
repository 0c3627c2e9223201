#include "replication/chunks.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <exception>

#define ZLIB_CONST
#include <zlib.h>

namespace berth::replication {
namespace {

constexpr size_t number_bytes = 4;
constexpr uint32_t no_value = UINT32_MAX;

void put_number(std::string& out, size_t number) {
  for (size_t byte = 0; byte < number_bytes; ++byte) {
    out += static_cast<char>(number >> (8 * byte));
  }
}

void put_text(std::string& out, std::string_view text) {
  put_number(out, text.size());
  out += text;
}

// Nothing if `in` ends too soon.
std::optional<uint32_t> take_number(std::string_view& in) {
  if (in.size() < number_bytes) return std::nullopt;
  uint32_t number = 0;
  for (size_t byte = 0; byte < number_bytes; ++byte) {
    number |= uint32_t{static_cast<uint8_t>(in[byte])} << (8 * byte);
  }
  in.remove_prefix(number_bytes);
  return number;
}

std::optional<StoredWrite> take_write(std::string_view& in) {
  std::string_view rest = in;
  std::optional<std::string_view> texts[3];
  for (std::optional<std::string_view>& text : texts) {
    const std::optional<uint32_t> length = take_number(rest);
    if (length == no_value) continue;
    if (!length || *length > rest.size()) return std::nullopt;
    text = rest.substr(0, *length);
    rest.remove_prefix(*length);
  }
  in = rest;
  return StoredWrite{texts[0].value_or(""), texts[1].value_or(""), texts[2]};
}

// Most chunks are small, and zlib's full tables take longer to set up than those to compress.
Result<std::string> compress_chunk(std::string_view plain) {
  constexpr int least_window_bits = 9;
  constexpr int window_bits_per_level = 7;  // As between zlib's defaults.
  const int window_bits = std::clamp<int>(std::bit_width(plain.size()), least_window_bits, MAX_WBITS);
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, window_bits, window_bits - window_bits_per_level,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    return failure("cannot compress it");
  }
  std::string chunk;
  put_number(chunk, plain.size());
  stream.next_in = reinterpret_cast<const Bytef*>(plain.data());
  stream.avail_in = static_cast<uInt>(plain.size());
  stream.avail_out = static_cast<uInt>(deflateBound(&stream, plain.size()));
  chunk.resize(number_bytes + stream.avail_out);
  stream.next_out = reinterpret_cast<Bytef*>(chunk.data() + number_bytes);
  const bool is_whole = deflate(&stream, Z_FINISH) == Z_STREAM_END;
  chunk.resize(number_bytes + stream.total_out);
  deflateEnd(&stream);
  if (!is_whole) return failure("cannot compress it");
  return chunk;
}

bool expand_chunk(std::string_view chunk, std::string& out) {
  const std::optional<uint32_t> expected = take_number(chunk);
  if (!expected || *expected > chunk_bytes) return false;
  const size_t start = out.size();
  out.resize(start + *expected);
  uLongf length = *expected;
  return uncompress(reinterpret_cast<Bytef*>(out.data() + start), &length,
                    reinterpret_cast<const Bytef*>(chunk.data()), chunk.size()) == Z_OK &&
         length == *expected;
}

}  // namespace

Packer::Packer(std::vector<StorageWrite> writes, int format_version) : writes_(std::move(writes)) {
  put_number(unpacked_, static_cast<size_t>(format_version));
}

Result<std::string> Packer::next() {
  try {
    while (unpacked_.size() < chunk_bytes && next_write_ < writes_.size()) {
      const StorageWrite write = std::move(writes_[next_write_++]);
      put_text(unpacked_, write.table);
      put_text(unpacked_, write.key);
      write.value ? put_text(unpacked_, write.value()) : put_number(unpacked_, no_value);
    }
  } catch (const std::exception& problem) {
    return failure("cannot encode a record: {}", problem.what());
  }
  Result<std::string> chunk = compress_chunk(std::string_view(unpacked_).substr(0, chunk_bytes));
  unpacked_.erase(0, chunk_bytes);
  return chunk;
}

WriteSource unpack(const Chunks& chunks, int format_version) {
  return [&chunks, format_version](const std::function<Status(const StoredWrite&)>& visit) -> Status {
    std::string plain;
    std::optional<uint32_t> format;
    for (const std::string& chunk : chunks) {
      if (!expand_chunk(chunk, plain)) return failure("a chunk is damaged");
      std::string_view rest = plain;
      if (!format) format = take_number(rest);
      if (format > static_cast<uint32_t>(format_version)) {
        return failure("it has format {}, and this server knows only {}; upgrade this server",
                       format.value_or(0), format_version);
      }
      while (const std::optional<StoredWrite> write = take_write(rest)) {
        if (Status visited = visit(*write); !visited) return visited;
      }
      plain.erase(0, plain.size() - rest.size());
    }
    if (!format || !plain.empty()) return failure("a chunk is missing");
    return {};
  };
}

}  // namespace berth::replication
