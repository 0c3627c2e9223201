#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <sys/mount.h>
#include <sys/statvfs.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "host/record_files.hpp"
#include "local_plugin/ext4.hpp"
#include "local_plugin/loop_device.hpp"
#include "local_plugin/mounts.hpp"
#include "local_plugin/rules.hpp"
#include "local_plugin/site.hpp"

// A file system is mounted when it is staged, and bound to each target. A block device needs no staging: its
// loop device is attached by the first publish, which knows whether it is to be read-only.
namespace berth::local_plugin {
namespace {

using csi::Code;
using csi::Failure;
using Use = LoopDevice::Use;

csi::Outcome<csi::Nothing> outcome_of(const Status& status) {
  if (!status) return refusal(status.error());
  return csi::Nothing{};
}

Status check_place(const ExternalId& volume, const std::string& path) {
  if (volume.empty()) return invalid("the volume's ID is missing");
  if (!path.starts_with('/') || path.find('\0') != std::string::npos) {
    return invalid("{} is not an absolute path", quote(path));
  }
  return {};
}

Result<Disk> disk_for(const Site& site, const ExternalId& volume, const std::string& path,
                      const csi::Capability& capability) {
  if (Status valid = check_place(volume, path); !valid) return valid.error();
  if (Status valid = check_capability(capability, true); !valid) return valid.error();
  Result<Disk> disk = site.volumes.with_id(volume.text);
  if (!disk) return disk;
  const Status fits = check_capability(capability, disk->has_file_system());
  if (!fits) return Error{ErrorKind::conflict, fits.error().message};
  return disk;
}

struct OwnMount : Mount {
  LoopDevice loop;
};

// The error is not_found unless the disk is mounted there.
Result<OwnMount> mount_of(const Disk& disk, const std::string& path) {
  const Result<std::optional<Mount>> mount = mount_at(path);
  if (!mount) return mount.error();
  Result<std::optional<LoopDevice>> device = LoopDevice::find(disk);
  if (!device) return device.error();
  if (*mount && *device && (*mount)->device == (*device)->number())
    return OwnMount{**mount, std::move(**device)};
  return not_found("the volume is not mounted on {}", quote(path));
}

// A file system that lingers in another mount namespace is left for a later mount.
Status grow_if_unused(const Site& site, Disk& disk) {
  if (!disk.awaits_growth()) return {};
  if (Status idle = check_not_growing(disk); !idle) return idle;
  const Result<std::optional<LoopDevice>> device = LoopDevice::find(disk);
  if (!device) return device.error();
  if (*device) return {};
  const Result<bool> grown = grow_unmounted(disk);
  if (!grown) return grown.error();
  return *grown ? site.volumes.note_grown(disk) : Status();
}

Status stage(const Site& site, Disk& disk, const csi::NodeStageVolume& call) {
  if (Status grown = grow_if_unused(site, disk); !grown) return grown;
  const Result<LoopDevice> device = LoopDevice::obtain(disk, Use::file_system);
  if (!device) return device.error();
  return mount_ext4(device->path(), call.staging_path,
                    parse_mount_flags(call.capability.mount_flags)->file_system);
}

Status detach_block_device(const Site& site, const ExternalId& volume) {
  const Result<Disk> disk = site.volumes.with_id(volume.text);
  if (!disk) return {};
  const Result<std::optional<LoopDevice>> device = LoopDevice::find(*disk);
  if (!device) return device.error();
  if (!*device || (*device)->use() == Use::file_system) return {};
  // A device file that is still bound would lead to whichever image came next.
  const Result<std::vector<std::string>> points = (*device)->mount_points();
  if (!points) return points.error();
  return points->empty() ? (*device)->detach() : Status();
}

uint64_t attributes_for(const csi::NodePublishVolume& call) {
  uint64_t attributes = 0;
  if (wants_file_system(call.capability))
    attributes = parse_mount_flags(call.capability.mount_flags)->attributes;
  if (call.read_only || call.capability.access_mode == "single-node-reader-only")
    attributes |= MOUNT_ATTR_RDONLY;
  return attributes;
}

bool is_read_only(const csi::NodePublishVolume& call) {
  return (attributes_for(call) & MOUNT_ATTR_RDONLY) != 0;
}

// One mount can show under several paths, where a directory above it is bound or linked to.
bool is_same_place(const std::filesystem::path& left, const std::filesystem::path& right) {
  std::error_code ignored;
  return left.filename() == right.filename() &&
         std::filesystem::equivalent(left.parent_path(), right.parent_path(), ignored);
}

Status bind_target(const std::string& source, const LoopDevice& loop, const csi::NodePublishVolume& call) {
  if (call.capability.access_mode == "single-node-single-writer") {
    const Result<std::vector<std::string>> points = loop.mount_points();
    if (!points) return points.error();
    for (const std::string& point : *points) {
      if (is_same_place(point, call.staging_path)) continue;
      return make_error(ErrorKind::conflict, "its single writer has it on {}", quote(point));
    }
  }
  return bind_mount(source, call.target_path, attributes_for(call));
}

Status publish_file_system(const Disk& disk, const csi::NodePublishVolume& call) {
  const Result<OwnMount> staged = mount_of(disk, call.staging_path);
  if (staged) return bind_target(call.staging_path, staged->loop, call);
  if (staged.error().kind != ErrorKind::not_found) return staged.error();
  return make_error(ErrorKind::conflict, "the volume is not staged on {}", quote(call.staging_path));
}

// A read-only mount does not stop writes to a device, so the device itself must be read-only.
Status publish_block_device(const Disk& disk, const csi::NodePublishVolume& call) {
  if (Status idle = check_not_growing(disk); !idle) return idle;
  const Result<LoopDevice> device =
      LoopDevice::obtain(disk, is_read_only(call) ? Use::read_only_block : Use::block);
  if (!device) return device.error();
  return bind_target(device->path(), *device, call);
}

Result<VolumeUsage> usage_at(const std::string& path) {
  struct statvfs space{};
  if (statvfs(path.c_str(), &space) != 0) return failure("cannot measure the volume: {}", errno_text());
  return VolumeUsage{.total_bytes = static_cast<int64_t>(space.f_blocks * space.f_frsize),
                     .used_bytes = static_cast<int64_t>((space.f_blocks - space.f_bavail) * space.f_frsize),
                     .total_inodes = static_cast<int64_t>(space.f_files),
                     .used_inodes = static_cast<int64_t>(space.f_files - space.f_ffree)};
}

// ext4 counts the errors that it has met, which include failed writes to a full node.
std::string ailment_of(const Disk& disk, const LoopDevice& loop) {
  const Result<std::string> count = host::read_record("/sys/fs/ext4/" + loop.name() + "/errors_count");
  const int64_t errors = count ? parse_integer(trim(*count)).value_or(0) : 0;
  if (errors == 0) return "";
  return fmt::format("its file system has met {}; stop its job and run e2fsck on {}",
                     count_of(errors, "error"), quote(disk.image));
}

Status expand(const Site& site, Disk& disk, const csi::NodeExpandVolume& call) {
  const Result<OwnMount> mount = mount_of(disk, call.volume_path);
  if (!mount) return mount.error();
  if (call.range.required_bytes > disk.bytes) {
    return make_error(ErrorKind::too_large, "the controller has given it only {} bytes", disk.bytes);
  }
  if (Status sized = mount->loop.refresh_size(); !sized) return sized;
  if (mount->is_device_file || !disk.awaits_growth()) return {};

  // The staged mount is never read-only.
  Descriptor root = open_on(mount->device, call.staging_path);
  if (!root) root = open_on(mount->device, call.volume_path);
  Status grown = grow_mounted(disk, root);
  if (grown) return site.volumes.note_grown(disk);
  log::info("local volume {}: {}", quote(disk.label.name), grown.error().message);
  return grown;
}

}  // namespace

csi::Outcome<csi::Nothing> answer(const Site& site, const csi::NodeStageVolume& call) {
  Result<Disk> disk = disk_for(site, call.volume, call.staging_path, call.capability);
  if (!disk) return refusal(disk.error());
  const Result<std::optional<Mount>> there = mount_at(call.staging_path);
  if (!there) return refusal(there.error());
  if (!*there) return outcome_of(wants_file_system(call.capability) ? stage(site, *disk, call) : Status());
  if (wants_file_system(call.capability) && mount_of(*disk, call.staging_path)) return csi::Nothing{};
  return Failure{Code::already_exists, "something else is mounted on " + quote(call.staging_path)};
}

csi::Outcome<csi::Nothing> answer(const Site& site, const csi::NodeUnstageVolume& call) {
  Status undone = check_place(call.volume, call.staging_path);
  if (undone) undone = unmount(call.staging_path, key_in(call.volume.text));
  if (undone) undone = detach_block_device(site, call.volume);
  return outcome_of(undone);
}

csi::Outcome<csi::Nothing> answer(const Site& site, const csi::NodePublishVolume& call) {
  const Result<Disk> disk = disk_for(site, call.volume, call.target_path, call.capability);
  if (!disk) return refusal(disk.error());
  const bool is_block = !wants_file_system(call.capability);
  const Result<std::optional<Mount>> there = mount_at(call.target_path);
  if (!there) return refusal(there.error());
  if (!*there)
    return outcome_of(is_block ? publish_block_device(*disk, call) : publish_file_system(*disk, call));

  const Result<OwnMount> own = mount_of(*disk, call.target_path);
  if (own && own->is_device_file == is_block && own->is_read_only == is_read_only(call))
    return csi::Nothing{};
  return Failure{Code::already_exists, "another volume or mode is mounted on " + quote(call.target_path)};
}

csi::Outcome<csi::Nothing> answer(const Site& site, const csi::NodeUnpublishVolume& call) {
  Status undone = check_place(call.volume, call.target_path);
  if (undone) undone = unmount(call.target_path, key_in(call.volume.text));
  if (undone && std::remove(call.target_path.c_str()) != 0 && errno != ENOENT) {
    undone = failure("cannot remove the target: {}", errno_text());
  }
  if (undone) undone = detach_block_device(site, call.volume);
  return outcome_of(undone);
}

csi::Outcome<csi::VolumeStats> answer(const Site& site, const csi::NodeGetVolumeStats& call) {
  if (call.volume_path.empty()) return refusal(invalid("the volume's path is missing"));
  const Result<Disk> disk = site.volumes.with_id(call.volume.text);
  if (!disk) return refusal(disk.error());
  const Result<OwnMount> mount = mount_of(*disk, call.volume_path);
  if (!mount) return refusal(mount.error());
  if (mount->is_device_file) return csi::VolumeStats{.usage = VolumeUsage{.total_bytes = disk->bytes}};
  const Result<VolumeUsage> usage = usage_at(call.volume_path);
  if (!usage) return refusal(usage.error());
  return csi::VolumeStats{.usage = *usage, .ailment = ailment_of(*disk, mount->loop)};
}

csi::Outcome<csi::Expanded> answer(const Site& site, const csi::NodeExpandVolume& call) {
  if (call.volume_path.empty()) return refusal(invalid("the volume's path is missing"));
  Result<Disk> disk = site.volumes.with_id(call.volume.text);
  if (!disk) return refusal(disk.error());
  if (const Status expanded = expand(site, *disk, call); !expanded) return refusal(expanded.error());
  return csi::Expanded{.capacity_bytes = disk->bytes};
}

}  // namespace berth::local_plugin
