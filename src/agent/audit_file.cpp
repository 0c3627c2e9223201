#include "agent/audit_file.hpp"

#include <filesystem>
#include <set>

#include <fcntl.h>
#include <sys/stat.h>

#include "agent/data_directory.hpp"

namespace berth::agent {

Error AuditFile::trouble(std::string_view action) const {
  const std::string cause = errno_text();
  return failure("cannot {} the audit log {}: {}", action, quote(options_.path), cause);
}

Status AuditFile::open(Timestamp now) {
  if (Status made = make_directory(std::filesystem::path(options_.path).parent_path(), S_IRWXU); !made)
    return made.error().within("the audit log");
  file_ = Descriptor(::open(options_.path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, options_.mode));
  if (!file_) return trouble("open");
  opened_at_ = now;
  return {};
}

Status AuditFile::append(const std::string& line, Timestamp now) {
  // Lines in a file that has been deleted would be lost without a sign.
  struct stat info{};
  if (!file_ || fstat(file_.get(), &info) != 0 || info.st_nlink == 0) {
    if (Status opened = open(now); !opened) return opened;
    if (fstat(file_.get(), &info) != 0) return trouble("examine");
  }
  const bool is_full = options_.rotate_bytes > 0 && info.st_size + std::ssize(line) > options_.rotate_bytes;
  const bool is_old = options_.rotate_after > 0s && now - opened_at_ >= options_.rotate_after;
  if (S_ISREG(info.st_mode) && info.st_size > 0 && (is_full || is_old)) {
    if (Status rotated = rotate(now); !rotated) return rotated;
    info.st_size = 0;
  }
  const ssize_t written = ::write(file_.get(), line.data(), line.size());
  if (written == std::ssize(line)) return {};
  if (written >= 0) errno = ENOSPC;
  const Error error = trouble("write");
  if (written > 0) std::ignore = ftruncate(file_.get(), info.st_size);
  file_ = {};
  return error;
}

Status AuditFile::rotate(Timestamp now) {
  const std::filesystem::path path = options_.path;
  const std::filesystem::path archive =
      path.parent_path() /
      fmt::format("{}-{}{}", path.stem().string(), now.time_since_epoch().count(), path.extension().string());
  if (::rename(path.c_str(), archive.c_str()) != 0 && errno != ENOENT) return trouble("rotate");
  prune();
  return open(now);
}

void AuditFile::prune() const {
  if (options_.most_archives <= 0) return;
  const std::filesystem::path path = options_.path;
  const std::string before = path.stem().string() + "-";
  const std::string after = path.extension().string();
  std::set<std::filesystem::path> archives;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path.parent_path(), error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.size() > before.size() + after.size() && name.starts_with(before) && name.ends_with(after) &&
        parse_integer(name.substr(before.size(), name.size() - before.size() - after.size())))
      archives.insert(entry->path());
  }
  for (; std::ssize(archives) > options_.most_archives; archives.erase(archives.begin())) {
    std::filesystem::remove(*archives.begin(), error);
  }
}

}  // namespace berth::agent
