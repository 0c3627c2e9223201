#include "host/remove_tree.hpp"

#include <cerrno>
#include <optional>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"
#include "drivers/os_error.hpp"
#include "shim/descriptor.hpp"

namespace berth::host {
namespace {

using drivers::os_error;

ino_t inode_of(const shim::Descriptor& file) {
  struct stat status{};
  return fstat(file.get(), &status) == 0 ? status.st_ino : 0;
}

// Holds one directory open at a time and does not recurse, since a task can nest them without limit.
class Removal {
 public:
  Removal(shim::Descriptor parent, int64_t mount, const std::string& name)
      : current_(std::move(parent)), mount_(mount), levels_{{"", inode_of(current_), {name}}} {}

  Status run() {
    while (levels_.size() > 1 || !levels_.back().left.empty()) {
      if (!levels_.back().left.empty()) {
        remove_next();
      } else if (!ascend()) {
        return failure("a directory was moved while it was being removed");
      }
    }
    return status_;
  }

 private:
  struct Level {
    std::string name;
    ino_t inode;
    std::vector<std::string> left;
  };

  void remove_next() {
    const std::string name = std::move(levels_.back().left.back());
    levels_.back().left.pop_back();
    if (unlinkat(current_.get(), name.c_str(), 0) == 0 || errno == ENOENT) return;
    if (errno == EISDIR) return descend(name);
    errno == EBUSY ? note_mount(name) : note_errno(name);
  }

  void descend(const std::string& name) {
    const shim::Descriptor pinned(
        openat(current_.get(), name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!pinned) return note_errno(name);
    if (mount_of(pinned) != mount_) return note_mount(name);

    // An agent without root must be allowed into what its tasks have made read-only.
    if (geteuid() != 0) chmod(fmt::format("/proc/self/fd/{}", pinned.get()).c_str(), S_IRWXU);
    shim::Descriptor directory = shim::open_subdirectory(pinned, ".");
    if (!directory) return note_errno(name);
    levels_.push_back({name, inode_of(directory), shim::list_directory(directory)});
    current_ = std::move(directory);
  }

  bool ascend() {
    const std::string name = std::move(levels_.back().name);
    levels_.pop_back();
    current_ = shim::open_subdirectory(current_, "..");
    if (!current_ || inode_of(current_) != levels_.back().inode || mount_of(current_) != mount_) return false;
    if (unlinkat(current_.get(), name.c_str(), AT_REMOVEDIR) != 0 && errno != ENOENT) note_errno(name);
    return true;
  }

  std::string path_to(const std::string& name) const {
    std::string path;
    for (size_t i = 1; i < levels_.size(); ++i) {
      path += levels_[i].name + "/";
    }
    return path + name;
  }

  void note_mount(const std::string& name) {
    if (status_)
      status_ = make_error(ErrorKind::conflict, "something is mounted on {}", quote(path_to(name)));
  }

  void note_errno(const std::string& name) {
    const int number = errno;
    if (status_) status_ = os_error("remove " + quote(path_to(name)), number);
  }

  shim::Descriptor current_;
  int64_t mount_;
  std::vector<Level> levels_;
  Status status_;  // The first problem; the later ones mostly follow from it.
};

}  // namespace

std::optional<int64_t> mount_of(const shim::Descriptor& file) {
  constexpr std::string_view key = "mnt_id:";
  const std::string info = shim::read_file(fmt::format("/proc/self/fdinfo/{}", file.get()));
  for (const std::string_view line : split(info, '\n')) {
    if (line.starts_with(key)) return parse_integer(trim(line.substr(key.size())));
  }
  return std::nullopt;
}

Status remove_tree(const std::string& parent, const std::string& name) {
  shim::Descriptor directory = shim::open_directory(parent);
  if (!directory) return errno == ENOENT ? Status() : os_error("open", parent);
  const std::optional<int64_t> mount = mount_of(directory);
  if (!mount) return failure("cannot tell which mount {} is on; is /proc mounted?", quote(parent));
  return Removal(std::move(directory), *mount, name).run();
}

}  // namespace berth::host
