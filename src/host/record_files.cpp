#include "host/record_files.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>

#include <fcntl.h>
#include <sys/stat.h>

#include "runtime/descriptor.hpp"

namespace berth::host {
namespace {

constexpr size_t most_bytes = size_t{16} << 20;

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

}  // namespace

bool sync_directory(const std::string& path) {
  const Descriptor directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return directory && ::fsync(directory.get()) == 0;
}

Result<std::string> read_record(const std::string& path) {
  const auto problem = [&] {
    const ErrorKind kind = errno == ENOENT ? ErrorKind::not_found : ErrorKind::internal;
    const std::string cause = errno_text();
    return make_error(kind, "cannot read {}: {}", quote(path), cause);
  };
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) return problem();
  std::string content;
  std::array<char, 8192> buffer{};
  while (content.size() <= most_bytes) {
    const ssize_t count = ::read(file.get(), buffer.data(), buffer.size());
    if (count == 0) return content;
    if (count < 0 && errno != EINTR) return problem();
    if (count > 0) content.append(buffer.data(), static_cast<size_t>(count));
  }
  return make_error(ErrorKind::too_large, "{} is larger than 16 MiB", quote(path));
}

Status write_record(const std::string& path, std::string_view content, Survives survives) {
  const std::filesystem::path directory = std::filesystem::path(path).parent_path();
  std::error_code error;
  const bool is_new = std::filesystem::create_directories(directory, error);
  if (error) return failure("cannot make {}: {}", quote(directory.string()), errno_text(error.value()));

  const bool syncs = survives == Survives::power_cut;
  const std::string draft = path + ".new";
  const Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600));
  bool done = file && write_all(file.get(), content) && ::fchmod(file.get(), 0644) == 0;
  done = done && (!syncs || ::fsync(file.get()) == 0) && ::rename(draft.c_str(), path.c_str()) == 0;
  if (syncs) done = done && sync_directory(directory) && (!is_new || sync_directory(directory.parent_path()));
  if (done) return {};
  const std::string cause = errno_text();
  ::unlink(draft.c_str());
  return failure("cannot write {}: {}", quote(path), cause);
}

Status remove_record(const std::string& path) {
  if (::unlink(path.c_str()) != 0) {
    if (errno == ENOENT) return {};
  } else if (sync_directory(std::filesystem::path(path).parent_path())) {
    return {};
  }
  const std::string cause = errno_text();
  return failure("cannot remove {}: {}", quote(path), cause);
}

std::vector<std::string> names_in(const std::string& directory) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

bool is_executable_file(const std::string& path) {
  struct stat info{};
  return ::stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode) && ::access(path.c_str(), X_OK) == 0;
}

}  // namespace berth::host
