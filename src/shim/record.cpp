#include "shim/record.hpp"

#include <cerrno>

#include <unistd.h>

#include "shim/fields.hpp"

namespace berth::shim {
namespace {

// FNV-1a, over the fields without the padding.
std::string checksum_line(std::string_view body) {
  uint32_t hash = 2166136261U;
  for (const char byte : body.substr(0, body.find_last_not_of('\n') + 1)) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  }
  return "checksum=" + std::to_string(hash);
}

}  // namespace

std::string format_record(const RunRecord& record) {
  const std::string body = encode(record, '\n');
  std::string text = checksum_line(body) + '\n' + body;
  text.resize(record_bytes, '\n');
  return text;
}

std::optional<RunRecord> parse_record(std::string_view text) {
  const std::string_view first_line = take_until(text, '\n');
  if (first_line != checksum_line(text)) return std::nullopt;
  return decode<RunRecord>(text, '\n');
}

bool write_record(const Descriptor& file, const RunRecord& record) {
  const std::string text = format_record(record);
  errno = ENOSPC;  // What a short write means.
  return pwrite(file.get(), text.data(), text.size(), 0) == static_cast<ssize_t>(text.size());
}

}  // namespace berth::shim
