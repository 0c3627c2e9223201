#include "host/disk_unpacker.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"
#include "drivers/os_error.hpp"
#include "host/disk_packer.hpp"

namespace berth::host {
namespace {

using drivers::os_error;
using tar::Type;

constexpr uint64_t max_path_bytes = max_disk_depth * 256;
constexpr size_t hole_bytes = size_t{64} << 10;

bool is_entry_name(std::string_view name) {
  return !name.empty() && name != "." && name != "..";
}

bool is_all_zeros(std::string_view bytes) {
  return bytes.find_first_not_of('\0') == std::string_view::npos;
}

// The owner comes first, since a change of owner clears the set-ID bits.
Status set_attributes(const shim::Descriptor& parent, const tar::Entry& entry) {
  const std::string name = entry.path.substr(entry.path.rfind('/') + 1);
  const std::array<timespec, 2> times{
      {{.tv_nsec = UTIME_NOW}, {.tv_sec = static_cast<time_t>(entry.modified)}}};
  const bool owned = fchownat(parent.get(), name.c_str(), static_cast<uid_t>(entry.uid),
                              static_cast<gid_t>(entry.gid), AT_SYMLINK_NOFOLLOW) == 0;
  // An agent without root keeps the files for itself, and so must not make them run as itself.
  if (!owned && geteuid() == 0) return os_error("set the owner of", entry.path);
  const auto mode = static_cast<mode_t>(entry.mode & (owned ? ALLPERMS : ACCESSPERMS | S_ISVTX));
  if (entry.type != Type::symbolic_link && fchmodat(parent.get(), name.c_str(), mode, 0) != 0) {
    return os_error("set the mode of", entry.path);
  }
  if (utimensat(parent.get(), name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW) != 0) {
    return os_error("set the time of", entry.path);
  }
  return {};
}

}  // namespace

DiskUnpacker::DiskUnpacker(shim::Descriptor root) {
  levels_.push_back({std::move(root), {}});
}

Status DiskUnpacker::write(std::string_view bytes) {
  Status status;
  while (status && !bytes.empty() && !ended_) {
    size_t taken = 0;
    if (content_left_ > 0) {
      taken = std::min<uint64_t>({content_left_, bytes.size(), hole_bytes});
      status = take_content(bytes.substr(0, taken));
    } else if (padding_left_ > 0) {
      taken = std::min(padding_left_, bytes.size());
      padding_left_ -= taken;
    } else {
      taken = std::min(tar::block_bytes - block_.size(), bytes.size());
      block_ += bytes.substr(0, taken);
      if (block_.size() == tar::block_bytes) status = take_header(std::exchange(block_, {}));
    }
    bytes.remove_prefix(taken);
  }
  return status;
}

Status DiskUnpacker::finish() {
  if (!ended_) return failure("the archive is incomplete");
  while (levels_.size() > 1) {
    if (Status left = leave_level(); !left) return left;
  }
  if (syncfs(levels_.front().directory.get()) != 0) return os_error("sync the data", errno);
  return {};
}

Status DiskUnpacker::take_header(std::string_view block) {
  ended_ = is_all_zeros(block);
  if (ended_) return {};
  Result<tar::Entry> entry = tar::decode(block);
  if (!entry) return entry.error();
  entry_ = *std::move(entry);
  content_left_ = entry_.size;
  padding_left_ = tar::padding(entry_.size);
  if (entry_.type == Type::long_path || entry_.type == Type::long_link) {
    (entry_.type == Type::long_path ? long_path_ : long_link_).clear();
    return entry_.size > max_path_bytes ? Status(invalid("the archive has too long a path")) : Status();
  }
  if (!long_path_.empty()) entry_.path = std::exchange(long_path_, {});
  if (!long_link_.empty()) entry_.link = std::exchange(long_link_, {});
  if (entry_.path.ends_with('/')) entry_.path.pop_back();

  const size_t slash = entry_.path.rfind('/');
  const std::string parent = slash == std::string::npos ? "" : entry_.path.substr(0, slash);
  const std::string name = entry_.path.substr(slash + 1);
  while (levels_.size() > 1 && levels_.back().entry.path != parent) {
    if (Status left = leave_level(); !left) return left;
  }
  if (slash == 0 || levels_.back().entry.path != parent || !is_entry_name(name) ||
      levels_.size() > max_disk_depth || (entry_.type != Type::file && entry_.size > 0)) {
    return invalid("the archive's entry {} is out of place", quote(entry_.path));
  }
  return create(name);
}

Status DiskUnpacker::create(const std::string& name) {
  const shim::Descriptor& parent = levels_.back().directory;
  switch (entry_.type) {
    case Type::file:
      file_ =
          shim::Descriptor(openat(parent.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
      if (!file_) return os_error("create", entry_.path);
      return content_left_ == 0 ? end_content() : Status();
    case Type::directory: {
      if (mkdirat(parent.get(), name.c_str(), 0700) != 0) return os_error("create", entry_.path);
      shim::Descriptor directory = shim::open_subdirectory(parent, name);
      if (!directory) return os_error("open", entry_.path);
      levels_.push_back({std::move(directory), entry_});
      return {};
    }
    case Type::symbolic_link:
      if (symlinkat(entry_.link.c_str(), parent.get(), name.c_str()) != 0)
        return os_error("create", entry_.path);
      return set_attributes(parent, entry_);
    case Type::fifo:
      if (mkfifoat(parent.get(), name.c_str(), 0600) != 0) return os_error("create", entry_.path);
      return set_attributes(parent, entry_);
    case Type::hard_link:
      return link_to_earlier(name);
    default:
      return invalid("the archive's entry {} is of an unknown type", quote(entry_.path));
  }
}

Status DiskUnpacker::link_to_earlier(const std::string& name) const {
  const std::vector<std::string_view> steps = split(entry_.link, '/');
  if (!std::ranges::all_of(steps, is_entry_name)) {
    return invalid("the archive's link {} leads out of it", quote(entry_.path));
  }
  shim::Descriptor directory = shim::open_subdirectory(levels_.front().directory, ".");
  for (size_t i = 0; directory && i + 1 < steps.size(); ++i) {
    directory = shim::open_subdirectory(directory, std::string(steps[i]));
  }
  if (!directory || linkat(directory.get(), std::string(steps.back()).c_str(), levels_.back().directory.get(),
                           name.c_str(), 0) != 0) {
    return os_error("create the link", entry_.path);
  }
  return {};
}

Status DiskUnpacker::take_content(std::string_view bytes) {
  content_left_ -= bytes.size();
  if (entry_.type != Type::file) {
    std::string& text = entry_.type == Type::long_path ? long_path_ : long_link_;
    text += bytes;
    if (content_left_ == 0) text.resize(std::min(text.find('\0'), text.size()));
    return {};
  }
  // Long runs of zeros become holes, so that a sparse file does not fill the disk.
  const bool written = bytes.size() == hole_bytes && is_all_zeros(bytes)
                           ? lseek(file_.get(), hole_bytes, SEEK_CUR) >= 0
                           : shim::write_all(file_, bytes) == bytes.size();
  if (!written) return os_error("write", entry_.path);
  return content_left_ == 0 ? end_content() : Status();
}

Status DiskUnpacker::end_content() {
  const shim::Descriptor file = std::move(file_);
  if (ftruncate(file.get(), static_cast<off_t>(entry_.size)) != 0) return os_error("write", entry_.path);
  return set_attributes(levels_.back().directory, entry_);
}

// A directory's mode may forbid writing, and each new entry changes its time, so both are set last.
Status DiskUnpacker::leave_level() {
  const tar::Entry entry = std::move(levels_.back().entry);
  levels_.pop_back();
  return set_attributes(levels_.back().directory, entry);
}

}  // namespace berth::host
