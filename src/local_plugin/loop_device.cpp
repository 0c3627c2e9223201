#include "local_plugin/loop_device.hpp"

#include <mutex>
#include <utility>

#include <fcntl.h>
#include <linux/loop.h>
#include <linux/major.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/text.hpp"
#include "host/mount_table.hpp"
#include "host/record_files.hpp"

namespace berth::local_plugin {
namespace {

using Use = LoopDevice::Use;

// Another process may take a free device first.
constexpr int attach_attempts = 50;

uint32_t flags_for(Use use) {
  if (use == Use::file_system) return LO_FLAGS_AUTOCLEAR;
  return use == Use::read_only_block ? LO_FLAGS_READ_ONLY : 0;
}

Use use_of(uint32_t flags) {
  if ((flags & LO_FLAGS_AUTOCLEAR) != 0) return Use::file_system;
  return (flags & LO_FLAGS_READ_ONLY) != 0 ? Use::read_only_block : Use::block;
}

std::string_view words_for(Use use) {
  if (use == Use::file_system) return "a file system";
  return use == Use::block ? "a writable block device" : "a read-only block device";
}

std::string text_of(dev_t device) {
  return fmt::format("{}:{}", major(device), minor(device));
}

}  // namespace

LoopDevice::LoopDevice(std::string name, Descriptor file, Use use)
    : name_(std::move(name)), file_(std::move(file)), use_(use) {
  struct stat info{};
  fstat(file_.get(), &info);
  number_ = info.st_rdev;
  home_ = info.st_dev;
}

Result<std::optional<LoopDevice>> LoopDevice::find(const Disk& disk) {
  struct stat image{};
  if (stat(disk.image.c_str(), &image) != 0) return failure("cannot find the image: {}", errno_text());
  const std::vector<std::string> names = host::names_in("/sys/block");
  if (names.empty()) return failure("cannot list the loop devices in /sys/block");
  for (const std::string& name : names) {
    if (!name.starts_with("loop")) continue;
    // The path is as the attaching process saw it, so only the key in it is of use.
    const Result<std::string> behind = host::read_record("/sys/block/" + name + "/loop/backing_file");
    if (behind ? behind->find(disk.key) == std::string::npos : behind.error().kind == ErrorKind::not_found)
      continue;

    Descriptor file(open(("/dev/" + name).c_str(), O_RDONLY | O_CLOEXEC));
    loop_info64 status{};
    if (!file || ioctl(file.get(), LOOP_GET_STATUS64, &status) != 0) {
      if (errno == ENXIO) continue;  // It has just been detached.
      const std::string cause = errno_text();
      return failure("cannot examine /dev/{}: {}", name, cause);
    }
    if (status.lo_inode == image.st_ino && status.lo_device == image.st_dev) {
      return LoopDevice(name, std::move(file), use_of(status.lo_flags));
    }
  }
  return std::nullopt;
}

Result<LoopDevice> LoopDevice::obtain(const Disk& disk, Use use) {
  Result<std::optional<LoopDevice>> found = find(disk);
  if (found && *found && (*found)->use() != use) {
    // One that a crash left unused is replaced.
    const Result<std::vector<std::string>> points = (*found)->mount_points();
    if (!points) return points.error();
    if (points->empty()) {
      if (Status detached = (*found)->detach(); !detached) return detached.error();
      found->reset();
      found = find(disk);
    }
  }
  if (!found) return found.error();
  if (!*found) return attach(disk, use);
  if ((*found)->use() != use) {
    return make_error(ErrorKind::conflict, "it is in use as {}", words_for((*found)->use()));
  }
  if (Status sized = (*found)->refresh_size(); !sized) return sized.error();
  return std::move(**found);
}

Result<LoopDevice> LoopDevice::attach(const Disk& disk, Use use) {
  const int access = (use == Use::read_only_block ? O_RDONLY : O_RDWR) | O_CLOEXEC;
  const Descriptor image(open(disk.image.c_str(), access));
  if (!image) return failure("cannot open the image: {}", errno_text());
  const Descriptor control(open(loop_control, O_RDWR | O_CLOEXEC));
  if (!control) return failure("cannot open {}: {}", loop_control, errno_text());

  // Direct I/O keeps the data out of a second cache. The kernel drops the flag where it cannot be had.
  loop_config config{.fd = static_cast<uint32_t>(image.get()), .block_size = 512};
  config.info.lo_flags = flags_for(use) | LO_FLAGS_DIRECT_IO;
  static std::mutex choosing;
  const std::lock_guard lock(choosing);
  for (int attempt = 0; attempt < attach_attempts; ++attempt) {
    const int index = ioctl(control.get(), LOOP_CTL_GET_FREE);
    if (index < 0) break;
    const std::string name = fmt::format("loop{}", index);
    Descriptor file(open(("/dev/" + name).c_str(), O_RDWR | O_CLOEXEC));
    if (file && ioctl(file.get(), LOOP_CONFIGURE, &config) == 0)
      return LoopDevice(name, std::move(file), use);
    if (errno != EBUSY && errno != ENXIO) break;
  }
  return failure("cannot attach the image to a loop device: {}", errno_text());
}

Result<std::vector<std::string>> LoopDevice::mount_points() const {
  const Result<std::vector<host::MountEntry>> table = host::read_mount_table();
  if (!table) return table.error();
  const std::string own = text_of(number_);
  const std::string home = text_of(home_);
  std::vector<std::string> points;
  for (const host::MountEntry& mount : *table) {
    if (mount.device == own || (mount.device == home && mount.root == "/" + name_))
      points.push_back(mount.point);
  }
  return points;
}

Status LoopDevice::refresh_size() const {
  if (ioctl(file_.get(), LOOP_SET_CAPACITY, 0) == 0) return {};
  return failure("cannot resize the loop device: {}", errno_text());
}

Status LoopDevice::detach() const {
  if (ioctl(file_.get(), LOOP_CLR_FD, 0) == 0 || errno == ENXIO) return {};
  return failure("cannot detach the loop device: {}", errno_text());
}

bool is_loop_of(dev_t device, const std::string& key) {
  if (major(device) != LOOP_MAJOR || key.empty()) return false;
  const Result<std::string> image =
      host::read_record("/sys/dev/block/" + text_of(device) + "/loop/backing_file");
  return !image || image->find(key) != std::string::npos;
}

}  // namespace berth::local_plugin
