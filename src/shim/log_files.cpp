#include "shim/log_files.hpp"

#include <algorithm>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shim/fields.hpp"

namespace berth::shim {
namespace {

// A file may end this much short of its limit, so as to end with a whole line.
constexpr size_t line_allowance = size_t{32} << 10;

// Higher numbers are not the shim's own, and counting on from them could overflow.
constexpr int64_t max_number = int64_t{1} << 48;

bool is_plain_file(const struct stat& status) {
  return S_ISREG(status.st_mode) && status.st_nlink == 1;
}

}  // namespace

LogFiles::LogFiles(Descriptor directory, std::string prefix, int64_t max_files, int64_t max_bytes)
    : directory_(std::move(directory)),
      prefix_(std::move(prefix)),
      max_files_(std::max<int64_t>(max_files, 1)),
      max_bytes_(static_cast<size_t>(std::max<int64_t>(max_bytes, 1))) {
  for (const int64_t number : existing_numbers()) {
    number_ = std::max(number_, number);
  }
  open_file();
}

void LogFiles::append(std::string_view bytes) {
  while (!bytes.empty()) {
    if (!file_ && !open_file()) return;
    const size_t share = share_for_this_file(bytes);
    if (share == 0) {
      rotate();
      continue;
    }
    const size_t written = write_all(file_, bytes.substr(0, share));
    size_ += written;
    if (written < share) return;
    at_line_start_ = bytes[share - 1] == '\n';
    bytes.remove_prefix(share);
  }
}

size_t LogFiles::share_for_this_file(std::string_view bytes) const {
  const size_t room = max_bytes_ - std::min(size_, max_bytes_);
  const std::string_view fitting = bytes.substr(0, room);
  const size_t whole_lines = fitting.rfind('\n') + 1;
  if (room - whole_lines >= std::min(line_allowance, max_bytes_ / 2)) return fitting.size();
  if (whole_lines > 0) return whole_lines;
  return at_line_start_ && size_ > 0 ? 0 : fitting.size();
}

std::vector<int64_t> LogFiles::existing_numbers() const {
  std::vector<int64_t> numbers;
  for (const std::string& name : list_directory(directory_)) {
    if (!name.starts_with(prefix_)) continue;
    const auto number = to_number(std::string_view(name).substr(prefix_.size()));
    if (number && *number >= 0 && *number < max_number) numbers.push_back(*number);
  }
  return numbers;
}

bool LogFiles::open_file() {
  struct stat status{};
  while (fstatat(directory_.get(), name_of(number_).c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
         !is_plain_file(status)) {
    ++number_;
  }
  // The name may have been swapped since, so what was opened is checked again.
  constexpr int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  Descriptor file(openat(directory_.get(), name_of(number_).c_str(), flags, 0644));
  if (!file || fstat(file.get(), &status) != 0 || !is_plain_file(status)) return false;
  file_ = std::move(file);
  size_ = static_cast<size_t>(status.st_size);
  return true;
}

void LogFiles::rotate() {
  file_ = {};
  ++number_;
  // The next file comes first, so that a reader never finds none.
  open_file();
  for (const int64_t number : existing_numbers()) {
    if (number <= number_ - max_files_) unlinkat(directory_.get(), name_of(number).c_str(), 0);
  }
}

}  // namespace berth::shim
