#include "host/confined_path.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

namespace berth::host {
namespace {

constexpr int max_links = 40;
constexpr int max_depth = PATH_MAX / 2;
// The kernel gives up on ".." if anything on the machine is renamed or mounted meanwhile.
constexpr int max_resolve_attempts = 64;

Error path_error(int code) {
  switch (code) {
    case EXDEV:
      return {ErrorKind::forbidden, "the path leads out of the allocation's directory"};
    case ENOENT:
    case ENOTDIR:
      return {ErrorKind::not_found, errno_text(code)};
    case EACCES:
    case EPERM:
      return {ErrorKind::forbidden, errno_text(code)};
    case ELOOP:
    case ENAMETOOLONG:
      return {ErrorKind::invalid, errno_text(code)};
    case ENOSYS:
      return failure("reading an allocation's files needs openat2, which came with Linux 5.6");
    default:
      return failure("{}", errno_text(code));
  }
}

Result<Descriptor> open_directory_beneath(const Descriptor& root, const std::string& path) {
  const open_how how{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                     .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
  for (int attempt = 0; attempt < max_resolve_attempts; ++attempt) {
    const long fd = syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof how);
    if (fd >= 0) return Descriptor(static_cast<int>(fd));
    if (errno != EAGAIN && errno != EINTR) break;
  }
  return path_error(errno);
}

struct Parts {
  std::string directory;
  std::string name;
};

// `path` starts with "./". One that can only be a directory has the name ".".
Parts split_last(const std::string& path) {
  const size_t slash = path.rfind('/');
  std::string name = path.substr(slash + 1);
  if (name.empty() || name == "." || name == "..") return {path, "."};
  return {path.substr(0, slash), std::move(name)};
}

class Confinement {
 public:
  Status open(const std::string& root, std::span<const std::string> hidden) {
    root_ = Descriptor(::open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!root_ || fstat(root_.get(), &root_info_) != 0) return path_error(errno);
    for (const std::string& path : hidden) {
      const Result<Descriptor> directory = open_directory_beneath(root_, path);
      // What cannot be reached needs no hiding, but a shortage of descriptors must not uncover it.
      if (!directory && directory.error().kind == ErrorKind::internal) return directory.error();
      if (directory && fstat(directory->get(), &hidden_.emplace_back()) != 0) return path_error(errno);
    }
    return {};
  }

  // The kernel follows links up to the last name. That one is followed here, so that the file's own
  // directory is in hand to be judged.
  Result<ConfinedPath> follow(std::string path) const {
    for (int links = 0; links <= max_links; ++links) {
      Parts parts = split_last(path);
      Result<Descriptor> directory = enter(parts.directory);
      if (!directory) return directory.error();

      ConfinedPath found{std::move(*directory), std::move(parts.name)};
      if (fstatat(found.directory.get(), found.name.c_str(), &found.info, AT_SYMLINK_NOFOLLOW) != 0) {
        return path_error(errno);
      }
      if (is_hidden(found.info)) return refusal();
      if (!S_ISLNK(found.info.st_mode)) return found;

      std::array<char, PATH_MAX> target{};
      if (readlinkat(found.directory.get(), found.name.c_str(), target.data(), target.size() - 1) < 0) {
        return path_error(errno);
      }
      if (target.front() == '/') return path_error(EXDEV);
      path = parts.directory + '/' + target.data();
    }
    return path_error(ELOOP);
  }

 private:
  static Error refusal() {
    return {ErrorKind::forbidden, "a task's secrets and private directories are not open to the API"};
  }

  bool is_hidden(const struct stat& info) const {
    return std::ranges::any_of(hidden_, [&](const struct stat& hidden) { return same_file(hidden, info); });
  }

  Result<Descriptor> enter(const std::string& path) const {
    Result<Descriptor> directory = open_directory_beneath(root_, path);
    if (directory) {
      if (const Status allowed = check_ancestry(*directory); !allowed) return allowed.error();
    } else if (directory.error().kind == ErrorKind::not_found) {
      // "Not found" would tell which names a hidden directory has.
      if (const Status allowed = check_existing_part(path); !allowed) return allowed.error();
    }
    return directory;
  }

  Status check_existing_part(std::string path) const {
    while (path.find('/') != std::string::npos) {
      path.erase(path.rfind('/'));
      if (const auto directory = open_directory_beneath(root_, path)) return check_ancestry(*directory);
    }
    return {};
  }

  // Climbs from the directory to the root.
  Status check_ancestry(const Descriptor& directory) const {
    // There, "self" would be the agent.
    struct statfs file_system{};
    if (fstatfs(directory.get(), &file_system) == 0 && file_system.f_type == PROC_SUPER_MAGIC) {
      return path_error(EXDEV);
    }

    Descriptor current(openat(directory.get(), ".", O_PATH | O_CLOEXEC));
    for (int depth = 0; depth < max_depth; ++depth) {
      struct stat info{};
      if (!current || fstat(current.get(), &info) != 0) return path_error(errno);
      if (is_hidden(info)) return refusal();
      if (same_file(info, root_info_)) return {};
      current = Descriptor(openat(current.get(), "..", O_PATH | O_CLOEXEC));
    }
    return path_error(EXDEV);
  }

  Descriptor root_;
  struct stat root_info_{};
  std::vector<struct stat> hidden_;
};

}  // namespace

Result<ConfinedPath> confine(const std::string& root, std::span<const std::string> hidden,
                             std::string_view path) {
  if (path.find('\0') != std::string_view::npos) return invalid("a path cannot contain a zero byte");
  Confinement confinement;
  if (const Status opened = confinement.open(root, hidden); !opened) return opened.error();
  return confinement.follow("./" + std::string(path));
}

Result<Descriptor> open_confined(const ConfinedPath& path, int flags) {
  Descriptor file(openat(path.directory.get(), path.name.c_str(),
                         flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat info{};
  if (!file || fstat(file.get(), &info) != 0) return path_error(errno);
  // A file that was replaced by another is in the same directory, so the judgement holds. A directory
  // could have been swapped for a hidden one.
  const bool judged = S_ISREG(path.info.st_mode) ? S_ISREG(info.st_mode) : same_file(info, path.info);
  if (!judged) return Error{ErrorKind::conflict, "it was replaced while being opened"};
  return file;
}

bool same_file(const struct stat& left, const struct stat& right) {
  return left.st_dev == right.st_dev && left.st_ino == right.st_ino;
}

}  // namespace berth::host
