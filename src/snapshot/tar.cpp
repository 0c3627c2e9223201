#include "snapshot/tar.hpp"

#include <charconv>

#include <fmt/core.h>

namespace berth::snapshot {
namespace {

constexpr size_t tar_block = 512;

// Where a header has each field.
constexpr size_t mode_at = 100;
constexpr size_t size_at = 124;
constexpr size_t time_at = 136;
constexpr size_t checksum_at = 148;
constexpr size_t type_at = 156;
constexpr size_t magic_at = 257;

size_t padding_after(uint64_t size) {
  return (tar_block - size % tar_block) % tar_block;
}

}  // namespace

std::string tar_header(std::string_view name, uint64_t size) {
  std::string header(tar_block, '\0');
  const auto set = [&](size_t at, std::string_view text) { header.replace(at, text.size(), text); };
  set(0, name);
  set(mode_at, "0000600");
  set(size_at, fmt::format("{:011o}", size));
  set(time_at, "00000000000");
  set(checksum_at, "        ");
  set(type_at, "0");
  set(magic_at, std::string("ustar") + '\0' + "00");
  unsigned sum = 0;
  for (const char byte : header) {
    sum += static_cast<unsigned char>(byte);
  }
  set(checksum_at, fmt::format("{:06o}", sum) + '\0');
  return header;
}

std::string tar_padding(uint64_t size) {
  std::string padding(padding_after(size), '\0');
  return padding;
}

std::string tar_member(std::string_view name, std::string_view content) {
  return tar_header(name, content.size()).append(content) + tar_padding(content.size());
}

std::string tar_end() {
  std::string end(2 * tar_block, '\0');
  return end;
}

std::optional<TarMembers> read_tar(std::string_view tar) {
  TarMembers members;
  while (tar.size() >= tar_block) {
    if (tar.front() == '\0') return members;
    const std::string_view name = tar.substr(0, mode_at);
    uint64_t size = 0;
    if (std::from_chars(&tar[size_at], &tar[time_at], size, 8).ec != std::errc()) break;
    tar.remove_prefix(tar_block);
    if (size + padding_after(size) > tar.size()) break;
    members[name.substr(0, name.find('\0'))] = tar.substr(0, size);
    tar.remove_prefix(size + padding_after(size));
  }
  return std::nullopt;
}

}  // namespace berth::snapshot
