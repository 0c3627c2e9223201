#include <ranges>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "model/csi_volume_rules.hpp"
#include "model/plugin_roles.hpp"
#include "model/validation/checks.hpp"
#include "model/volume_layout.hpp"
#include "model/volume_rules.hpp"

namespace berth::validation {
namespace {

void check_host_volume(const Report& report, const VolumeRequest& volume, const TaskGroup& group) {
  report.one_of("attachment_mode", volume.attachment_mode, {"", "file-system", "block-device"});
  report.one_of("access_mode", volume.access_mode,
                {"", "single-node-reader-only", "single-node-writer", "single-node-single-writer",
                 "single-node-multi-writer"});
  if (volume.mount_options) report.error("mount_options", "mount_options is for CSI volumes only");
  const bool is_sole_writer = volume.access_mode == "single-node-single-writer" && !volume.read_only;
  if (volume.sticky && is_sole_writer && group.update && *group.update->canary > 0) {
    report.error("sticky",
                 "a canary would be a second writer on the volume of the allocation that it replaces");
  }
}

// A second allocation would wait for the first one's volume forever.
void check_exclusive(const Report& report, const VolumeRequest& volume, const TaskGroup& group,
                     const Job& job) {
  const std::string& mode = volume.access_mode;
  const bool is_exclusive = mode == "single-node-reader-only" || mode == "single-node-writer" ||
                            mode == "single-node-single-writer" ||
                            (mode == "multi-node-single-writer" && !volume.read_only);
  if (!is_exclusive || volume.per_alloc) return;
  if (*group.count > 1) {
    report.error("access_mode", fmt::format("{} allocations cannot share a {} volume", *group.count, mode),
                 "set per_alloc = true to give each its own");
  }
  // A system job's canary takes the old allocation's place.
  if (group.update && *group.update->canary > 0 && !runs_on_every_node(job)) {
    report.error("access_mode",
                 fmt::format("a canary cannot share a {} volume with the allocation that it replaces", mode),
                 "set canary = 0 in the update block");
  }
}

void check_csi_volume(const Report& report, const VolumeRequest& volume, const TaskGroup& group,
                      const Job& job) {
  report.one_of("attachment_mode", volume.attachment_mode, {"file-system", "block-device"});
  report.one_of("access_mode", volume.access_mode,
                {"single-node-reader-only", "single-node-writer", "single-node-single-writer",
                 "single-node-multi-writer", "multi-node-reader-only", "multi-node-single-writer",
                 "multi-node-multi-writer"});
  if (volume.attachment_mode == "block-device" && volume.mount_options) {
    report.error("mount_options", "a block device is not mounted, so it takes no mount_options");
  }
  check_exclusive(report, volume, group, job);
}

void check_per_alloc(const Report& report, const VolumeRequest& volume, const TaskGroup& group,
                     const Job& job) {
  if (runs_on_every_node(job)) report.error("per_alloc", "per_alloc is for service and batch jobs only");
  if (volume.sticky) report.error("per_alloc", "set per_alloc or sticky, not both");
  if (group.update && *group.update->canary > 0) {
    report.error("per_alloc", "a canary would need the per_alloc volume of the allocation that it replaces");
  }
}

void check_creation(const Report& report, const VolumeRequest& volume, const TaskGroup& group) {
  if (volume.type != "csi") return report.error("", "only a CSI volume can be created by a job");
  const std::string last_id = grant_for("", volume, *group.count).name;
  const Result<CsiVolume> spec = specification_for(volume, {last_id});
  const Status valid = spec ? check_specification(*spec) : spec.error();
  if (!valid) report.error("", valid.error().message);
}

void check_owner(const Report& report, const VolumeRequest& volume) {
  if (const Result<VolumeOwner> owner = parse_volume_owner(volume.owner); !owner) {
    report.error("owner", owner.error().message);
  }
  if (volume.type != "csi") {
    report.error("owner", "owner is for CSI volumes only");
  } else if (volume.attachment_mode == "block-device") {
    report.error("owner", "a block device has no file system whose owner could be set");
  } else if (volume.read_only) {
    report.error("owner", "the owner of a read_only volume cannot be set");
  }
}

void check_volume(const Report& report, const VolumeRequest& volume, const TaskGroup& group, const Job& job) {
  if (!report.one_of("type", volume.type, {"host", "csi"})) return;
  report.require("source", volume.source);
  if (volume.type == "host") check_host_volume(report, volume, group);
  if (volume.type == "csi") check_csi_volume(report, volume, group, job);
  if (volume.access_mode.ends_with("-reader-only") && !volume.read_only) {
    report.error("access_mode", "a reader-only access_mode needs read_only = true");
  }
  if (!volume.owner.empty()) check_owner(report, volume);
  if (volume.per_alloc) check_per_alloc(report, volume, group, job);
  if (volume.create) check_creation(report.in("create", "create"), volume, group);
}

void check_subdirectory(const Report& report, const VolumeMount& mount, const TaskGroup& group) {
  if (const auto names = parse_subdirectory(*mount.subdirectory); !names) {
    report.error("subdirectory", names.error().message);
  }
  const auto volume = group.volumes.find(*mount.volume);
  if (volume != group.volumes.end() && volume->second.attachment_mode == "block-device") {
    report.error("subdirectory", "a block device has no subdirectories");
  }
}

void check_mount(const Report& report, const VolumeMount& mount, const TaskGroup& group) {
  if (report.require("volume", *mount.volume) && !group.volumes.contains(*mount.volume)) {
    report.error("volume", fmt::format("the group has no volume {}", quote(*mount.volume)),
                 did_you_mean(*mount.volume, std::views::keys(group.volumes)));
  }
  report.require("destination", *mount.destination);
  if (mount.subdirectory) check_subdirectory(report, mount, group);
  report.one_of("propagation_mode", *mount.propagation_mode,
                {"", "private", "host-to-task", "bidirectional"});
  report.one_of("selinux_label", *mount.selinux_label, {"", "z", "Z"});
}

void check_plugin(const Report& report, const TaskCsiPluginConfig& plugin) {
  if (report.require("id", plugin.id) && !is_plugin_id(plugin.id)) {
    report.error("id", fmt::format("the id {} cannot name a directory", quote(plugin.id)),
                 "use at most 128 bytes, and no slash or colon");
  }
  report.one_of("type", plugin.type, {"node", "controller", "monolith"});
  report.positive("health_timeout", plugin.health_timeout);
  const std::string sockets = path_in_task(plugin.mount_dir);
  const std::string volumes = path_in_task(plugin.stage_publish_base_dir);
  if (sockets.empty()) {
    report.error("mount_dir", "mount_dir cannot be the task's root");
  } else if (volumes.empty()) {
    report.error("stage_publish_base_dir", "stage_publish_base_dir cannot be the task's root");
  } else if ((volumes + "/").starts_with(sockets + "/") || sockets.starts_with(volumes + "/")) {
    report.error("stage_publish_base_dir",
                 fmt::format("of mount_dir {} and stage_publish_base_dir {}, neither may lie in the other",
                             quote(sockets), quote(volumes)));
  }
}

}  // namespace

void check_volumes(const Report& report, const TaskGroup& group, const Job& job) {
  for (const auto& [name, volume] : group.volumes) {
    check_volume(report.in("volumes/" + name, "volume " + quote(name)), volume, group, job);
  }
}

void check_task_volumes(const Report& report, const Task& task, const TaskGroup& group) {
  for (size_t i = 0; i < task.volume_mounts.size(); ++i) {
    check_mount(report.in_item("volume_mounts", i, "volume_mount"), task.volume_mounts[i], group);
  }
  if (task.driver == "raw_exec" && !task.volume_mounts.empty()) {
    report.warn("volume_mounts/0", "raw_exec cannot mount volumes, so the task will fail",
                "use exec or docker");
  }
  if (task.csi_plugin_config)
    check_plugin(report.in("csi_plugin_config", "csi_plugin"), *task.csi_plugin_config);
}

}  // namespace berth::validation
