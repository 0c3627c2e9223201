#include "host/disk_packer.hpp"

#include <algorithm>
#include <cerrno>
#include <climits>

#include <fcntl.h>
#include <unistd.h>

#include "drivers/os_error.hpp"
#include "host/remove_tree.hpp"
#include "host/tar_format.hpp"

namespace berth::host {
namespace {

using drivers::os_error;

// Large enough to hide the round trip for each piece, and small enough not to hold up a heartbeat.
constexpr size_t piece_bytes = size_t{512} << 10;

std::optional<tar::Type> type_of(mode_t mode) {
  if (S_ISREG(mode)) return tar::Type::file;
  if (S_ISDIR(mode)) return tar::Type::directory;
  if (S_ISLNK(mode)) return tar::Type::symbolic_link;
  if (S_ISFIFO(mode)) return tar::Type::fifo;
  return std::nullopt;
}

// The very file that was examined, whatever has taken its name since.
shim::Descriptor reopen(const shim::Descriptor& pinned) {
  return shim::Descriptor(open(shim::path_of(pinned).c_str(), O_RDONLY | O_CLOEXEC));
}

Result<std::string> target_of(const shim::Descriptor& link, const std::string& path) {
  std::string target(PATH_MAX, '\0');
  const ssize_t length = readlinkat(link.get(), "", target.data(), target.size());
  if (length < 0) return os_error("read the link", path);
  target.resize(static_cast<size_t>(length));
  return target;
}

}  // namespace

std::vector<DiskPart> disk_parts(const std::vector<std::string>& tasks) {
  std::vector<DiskPart> parts = {{"alloc", "data"}};
  for (const std::string& task : tasks) {
    parts.push_back({task, "local"});
  }
  return parts;
}

Result<std::string> DiskPacker::next() {
  std::string piece;
  Status status = std::exchange(begun_, true) ? Status() : open_root();
  while (status && !ended_ && piece.size() < piece_bytes) {
    if (file_) {
      status = add_content(piece);
    } else if (levels_.empty()) {
      piece.append(2 * tar::block_bytes, '\0');
      ended_ = true;
    } else if (levels_.back().left.empty()) {
      levels_.pop_back();
    } else {
      const std::string name = std::move(levels_.back().left.back());
      levels_.back().left.pop_back();
      status = add_entry(name, piece);
    }
  }
  if (!status) return status.error();
  return piece;
}

Status DiskPacker::open_root() {
  shim::Descriptor root = shim::open_directory(root_);
  if (!root) return errno == ENOENT ? Status() : os_error("open", root_);
  mount_ = mount_of(root);
  if (!mount_) return failure("cannot tell which mount {} is on; is /proc mounted?", quote(root_));
  std::vector<std::string> names = names_in(root, "");
  levels_.push_back({std::move(root), "", std::move(names)});
  return {};
}

// For a directory that is about to become the deepest level.
std::vector<std::string> DiskPacker::names_in(const shim::Descriptor& directory,
                                              const std::string& name) const {
  if (levels_.size() >= 2) return shim::list_directory(directory);
  std::vector<std::string> names;
  for (const DiskPart& part : parts_) {
    if (levels_.empty() || part.parent == name) names.push_back(levels_.empty() ? part.parent : part.name);
  }
  return names;
}

Status DiskPacker::add_entry(const std::string& name, std::string& piece) {
  const std::string path = levels_.back().path + name;
  const shim::Descriptor pinned(
      openat(levels_.back().directory.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!pinned) return errno == ENOENT ? Status() : os_error("open", path);
  const std::optional<int64_t> mount = mount_of(pinned);
  if (!mount) return failure("cannot tell which mount {} is on", quote(path));
  if (mount != mount_) return {};
  struct stat info{};
  if (fstat(pinned.get(), &info) != 0) return os_error("examine", path);
  const std::optional<tar::Type> type = type_of(info.st_mode);
  if (!type || (levels_.size() <= 2 && type != tar::Type::directory)) return {};

  tar::Entry entry{.type = *type,
                   .path = path,
                   .mode = info.st_mode & ALLPERMS,
                   .uid = info.st_uid,
                   .gid = info.st_gid,
                   .modified = static_cast<uint64_t>(std::max<time_t>(info.st_mtime, 0))};
  if (type == tar::Type::symbolic_link) {
    Result<std::string> target = target_of(pinned, path);
    if (!target) return target.error();
    entry.link = *std::move(target);
  } else if (type == tar::Type::directory) {
    if (levels_.size() >= max_disk_depth)
      return failure("directories are nested over {} deep", max_disk_depth);
    shim::Descriptor directory = reopen(pinned);
    if (!directory) return os_error("open", path);
    entry.path += '/';
    errno = 0;
    std::vector<std::string> names = names_in(directory, name);
    if (errno != 0) return os_error("list", path);
    levels_.push_back({std::move(directory), entry.path, std::move(names)});
  } else if (const auto first = linked_.find({info.st_dev, info.st_ino}); first != linked_.end()) {
    entry.type = tar::Type::hard_link;
    entry.link = first->second;
  } else if (type == tar::Type::file) {
    if (info.st_nlink > 1) linked_[{info.st_dev, info.st_ino}] = path;
    file_ = reopen(pinned);
    if (!file_) return os_error("open", path);
    file_path_ = path;
    entry.size = file_size_ = file_left_ = static_cast<uint64_t>(info.st_size);
  }
  piece += tar::encode(entry);
  return {};
}

Status DiskPacker::add_content(std::string& piece) {
  const size_t start = piece.size();
  const size_t wanted = std::min<uint64_t>(file_left_, piece_bytes - start);
  piece.resize(start + wanted);
  const ssize_t got = read(file_.get(), piece.data() + start, wanted);
  if (got < 0) return os_error("read", file_path_);
  // If a running task has shortened the file, zeros make up the size that was announced.
  const size_t added = got == 0 ? wanted : static_cast<size_t>(got);
  piece.resize(start + added);
  file_left_ -= added;
  if (file_left_ == 0) {
    piece.append(tar::padding(file_size_), '\0');
    file_ = {};
  }
  return {};
}

}  // namespace berth::host
