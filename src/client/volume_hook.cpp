#include "client/volume_hook.hpp"

#include <algorithm>
#include <filesystem>
#include <span>
#include <utility>

#include "client/host_volumes.hpp"
#include "client/interruption.hpp"
#include "client/mounts.hpp"
#include "client/volume_interiors.hpp"

namespace berth::client {
namespace {

using Done = std::function<void(Status)>;
using Located = std::function<void(const Result<std::string>& path, bool read_only)>;

drivers::Mount::Propagation propagation_of(const VolumeMount& mount) {
  using enum drivers::Mount::Propagation;
  if (mount.propagation_mode == "host-to-task") return host_to_task;
  return mount.propagation_mode == "bidirectional" ? bidirectional : none;
}

// A relative destination starts at the task's root.
Result<std::string> destination_of(const VolumeMount& mount, const Variables& variables) {
  const std::string written = substitute(mount.destination.value_or(""), variables);
  if (written.find("${") != std::string::npos) {
    return invalid("volume_mount.destination {} refers to a variable that is not defined", quote(written));
  }
  std::string path = std::filesystem::path("/" + written).lexically_normal();
  while (path.ends_with('/')) {
    path.pop_back();
  }
  if (path.empty() || path.find('\0') != std::string::npos) {
    return invalid("volume_mount.destination {} is not a path below the task's root", quote(written));
  }
  return path;
}

Status add_mount(Preparation& start, const VolumeMount& mount, const std::string& host_path, bool read_only) {
  const Result<std::string> destination = destination_of(mount, start.variables);
  if (!destination) return destination.error();
  start.launch.mounts.push_back({.host_path = host_path,
                                 .task_path = *destination,
                                 .read_only = read_only || mount.read_only.value_or(false),
                                 .propagation = propagation_of(mount),
                                 .selinux_label = mount.selinux_label.value_or("")});
  return {};
}

const VolumeRequest* csi_request(const Allocation& alloc, const std::string& label) {
  const Map<VolumeRequest>& requests = group_of(alloc).volumes;
  const auto request = requests.find(label);
  return request != requests.end() && request->second.type == "csi" ? &request->second : nullptr;
}

// `located` runs at once or later, with the volume's path on this node.
void locate(const Preparation& start, const std::string& label, const Located& located) {
  if (const VolumeRequest* request = csi_request(*start.alloc, label)) {
    return located(start.surroundings.mounts.path_of(start.alloc->id, label), request->read_only);
  }
  const std::span<const VolumeGrant> grants = grants_of(*start.alloc);
  const auto grant = std::ranges::find(grants, label, &VolumeGrant::request);
  if (grant == grants.end())
    return located(invalid("the allocation was given no volume {}", quote(label)), true);
  if (!grant->id.empty()) {
    HostVolumes* const volumes = start.surroundings.dependencies.host_volumes;
    if (volumes == nullptr) return located(invalid("this node has no dynamic host volumes"), true);
    return volumes->locate(grant->id, [located, writes = grant->writes](const Result<std::string>& path) {
      located(path, !writes);
    });
  }
  const Map<HostVolumeInfo>& declared = start.surroundings.node.host_volumes;
  const auto volume = declared.find(grant->name);
  if (volume == declared.end()) {
    return located(invalid("this node no longer has the host volume {}", quote(grant->name)), true);
  }
  located(volume->second.path, !grant->writes || volume->second.read_only);
}

Result<VolumeInterior> interior_of(const Preparation& start, size_t index, const std::string& root,
                                   bool read_only) {
  const VolumeMount& mount = start.task.volume_mounts[index];
  const std::string written = substitute(mount.subdirectory.value_or(""), start.variables);
  if (written.find("${") != std::string::npos) {
    return invalid("subdirectory {} refers to a variable that is not defined", quote(written));
  }
  Result<std::vector<std::string>> names = parse_subdirectory(written);
  if (!names) return names.error();
  VolumeInterior interior{.root = root,
                          .subdirectory = *std::move(names),
                          .is_writable = !read_only,
                          .alloc_id = start.alloc->id,
                          .request = mount.volume.value_or(""),
                          .user = fmt::format("{}/{}", start.task.name, index)};
  const VolumeRequest* request = csi_request(*start.alloc, interior.request);
  if (request == nullptr || request->owner.empty()) return interior;
  const Result<VolumeOwner> owner = parse_volume_owner(request->owner);
  if (!owner) return owner.error();
  interior.owner = *owner;
  return interior;
}

// Sets the owner and makes the subdirectory, if either is asked for. `located` gets the path to mount.
void prepare(const Preparation& start, size_t index, const std::string& root, bool read_only,
             const Located& located) {
  const VolumeMount& mount = start.task.volume_mounts[index];
  const auto finish = [located, read_only, subject = "volume " + quote(mount.volume.value_or(""))](
                          const Result<std::string>& path) {
    located(path ? path : path.error().within(subject), read_only);
  };
  Result<VolumeInterior> interior = interior_of(start, index, root, read_only);
  if (!interior) return finish(interior.error());
  if (!interior->owner && interior->subdirectory.empty()) return finish(root);
  VolumeInteriors* const interiors = start.surroundings.dependencies.volume_interiors;
  if (interiors == nullptr) return finish(invalid("this node cannot set owners or make subdirectories"));
  interiors->prepare(*std::move(interior), finish);
}

void mount_from(const std::weak_ptr<Preparation>& weak, size_t index, const Done& done) {
  const std::shared_ptr<Preparation> start = weak.lock();
  if (!start || index == start->task.volume_mounts.size()) return done({});
  const Located add = [weak, index, done](const Result<std::string>& path, bool read_only) {
    const std::shared_ptr<Preparation> waiting = weak.lock();
    if (!waiting) return;
    const Status added =
        path ? add_mount(*waiting, waiting->task.volume_mounts[index], *path, read_only) : path.error();
    added ? mount_from(weak, index + 1, done) : done(added);
  };
  const Located look_inside = [weak, index, add](const Result<std::string>& root, bool read_only) {
    const std::shared_ptr<Preparation> waiting = weak.lock();
    if (!waiting || !root) return add(root, read_only);
    prepare(*waiting, index, *root, read_only, add);
  };
  locate(*start, start->task.volume_mounts[index].volume.value_or(""), look_inside);
}

}  // namespace

void await_volumes(const std::shared_ptr<Preparation>& start, Done done) {
  const auto is_csi = [](const auto& request) { return request.second.type == "csi"; };
  if (std::ranges::none_of(group_of(*start->alloc).volumes, is_csi)) return done({});
  const Done finish = finish_or_interrupt(*start, std::move(done));
  start->wait = start->surroundings.mounts.await(start->alloc, [finish] { finish({}); });
}

void mount_volumes(const std::shared_ptr<Preparation>& start, Done done) {
  if (start->task.volume_mounts.empty()) return done({});
  if (start->driver().file_view() == drivers::FileView::host) {
    return done(invalid("the driver {} cannot mount volumes, since its tasks see the node's own files",
                        quote(start->task.driver)));
  }
  mount_from(start, 0, finish_or_interrupt(*start, std::move(done)));
}

std::span<const VolumeGrant> grants_of(const Allocation& alloc) {
  if (!alloc.allocated_resources) return {};
  return alloc.allocated_resources->shared.volumes;
}

const VolumeGrant* contested_volume(const Allocation& one, const Allocation& other) {
  for (const VolumeGrant& own : grants_of(one)) {
    if (std::ranges::any_of(grants_of(other), std::bind_front(exclude_each_other, own))) return &own;
  }
  return nullptr;
}

}  // namespace berth::client
