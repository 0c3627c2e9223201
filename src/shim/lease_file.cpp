#include "shim/lease_file.hpp"

#include <cerrno>
#include <ctime>

#include <unistd.h>

#include "shim/fields.hpp"

namespace berth::shim {
namespace {

// The file holds the note twice, so that a read which overlaps a write shows.
constexpr size_t lease_note_bytes = 256;

}  // namespace

int64_t boot_clock_nanos() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return (int64_t{now.tv_sec} * 1'000'000'000) + now.tv_nsec;
}

bool write_lease(const Descriptor& file, const LeaseNote& note) {
  std::string once = encode(note, '\n');
  once.resize(lease_note_bytes, '\n');
  const std::string twice = once + once;
  if (file) errno = ENOSPC;  // What a short write means.
  return file && pwrite(file.get(), twice.data(), twice.size(), 0) == static_cast<ssize_t>(twice.size());
}

std::optional<LeaseNote> read_lease(const Descriptor& file) {
  std::string twice(2 * lease_note_bytes, '\0');
  if (pread(file.get(), twice.data(), twice.size(), 0) != static_cast<ssize_t>(twice.size()))
    return std::nullopt;
  const std::string_view once = std::string_view(twice).substr(0, lease_note_bytes);
  if (!once.starts_with("boot_id=") || !twice.ends_with(once)) return std::nullopt;
  return decode<LeaseNote>(once, '\n');
}

}  // namespace berth::shim
