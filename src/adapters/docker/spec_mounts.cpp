#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "base/text.hpp"
#include "docker/spec_steps.hpp"

namespace berth::docker {
namespace {

namespace fs = std::filesystem;

Error volumes_are_off(const SpecInput& input, std::string_view field, std::string_view what) {
  return invalid("{}: {}, which needs volumes {{ enabled = true }} in this node's {} plugin", field, what,
                 driver_name(input.options.flavor));
}

Result<std::string> bind_source(const SpecInput& input, std::string_view written, const std::string& field,
                                bool read_only, ContainerSpec& spec) {
  HostPath path = host_path(input.launch, written);
  if (input.options.host_volumes) return path.absolute;
  if (!path.in_allocation) {
    return volumes_are_off(input, field, quote(written) + " is outside the allocation's directory");
  }
  spec.confined_binds.push_back({*path.in_allocation, field, read_only});
  return path.absolute;
}

// Only the short form takes an SELinux label, and only the long form a path with a colon.
void add_bind(HostConfig& host, const std::string& source, const std::string& target, Strings flags,
              const std::string& selinux_label) {
  if ((source + target).find(':') != std::string::npos) {
    host.mounts.push_back({.type = "bind",
                           .source = source,
                           .target = target,
                           .read_only = std::ranges::count(flags, "ro") > 0});
    return;
  }
  const bool labelled = std::ranges::count(flags, "z") + std::ranges::count(flags, "Z") > 0;
  if (!selinux_label.empty() && !labelled) flags.push_back(selinux_label);
  host.binds.push_back(fmt::format("{}:{}{}{}", source, target, flags.empty() ? "" : ":", join(flags, ",")));
}

Status add_task_directories(const SpecInput& input, ContainerSpec& spec) {
  for (const auto& [written, target] :
       {std::pair{"../alloc", "/alloc"}, std::pair{"local", "/local"}, std::pair{"secrets", "/secrets"}}) {
    const Result<std::string> source =
        bind_source(input, written, fmt::format("the task's {}", target), false, spec);
    if (!source) return source.error();
    add_bind(spec.request.host_config, *source, target, {}, input.options.selinux_label);
  }
  return {};
}

Status add_volume(const SpecInput& input, const std::string& text, const std::string& field,
                  ContainerSpec& spec) {
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() < 2 || parts.size() > 3 || parts[0].empty() || !parts[1].starts_with('/')) {
    return invalid("{}: {} is not SOURCE:/PATH/IN/CONTAINER[:OPTIONS]", field, quote(text));
  }
  Strings flags;
  for (const std::string_view flag : split(parts.size() == 3 ? parts[2] : "", ',')) {
    if (!flag.empty()) flags.emplace_back(flag);
  }
  const bool read_only = std::ranges::count(flags, "ro") > 0;
  // With a volume driver, a source is a volume's name.
  const Result<std::string> source = input.config.volume_driver.empty()
                                         ? bind_source(input, parts[0], field, read_only, spec)
                                         : std::string(parts[0]);
  if (!source) return source.error();
  add_bind(spec.request.host_config, *source, std::string(parts[1]), std::move(flags),
           input.options.selinux_label);
  return {};
}

Status add_mount(const SpecInput& input, const MountBlock& block, const std::string& field,
                 ContainerSpec& spec) {
  EngineMount mount{.type = block.type.empty() ? "volume" : block.type,
                    .source = block.source,
                    .target = block.target,
                    .read_only = block.readonly};
  if (mount.target.empty()) return invalid("{} needs a target", field);
  if (mount.type == "bind") {
    const Result<std::string> source = bind_source(input, block.source, field, block.readonly, spec);
    if (!source) return source.error();
    mount.source = *source;
    if (!block.bind_options.propagation.empty()) mount.bind_options = {block.bind_options.propagation};
  } else if (mount.type == "tmpfs") {
    if (!block.source.empty()) return invalid("{}: a tmpfs has no source", field);
    mount.tmpfs_options = {.size_bytes = block.tmpfs_options.size, .mode = block.tmpfs_options.mode};
  } else if (mount.type == "volume") {
    if (!input.options.host_volumes) return volumes_are_off(input, field, "it is a volume of the engine");
    const VolumeBlock& volume = block.volume_options;
    mount.volume_options = {.no_copy = volume.no_copy, .labels = volume.labels};
    if (!volume.driver_config.name.empty() || !volume.driver_config.options.empty()) {
      mount.volume_options->driver_config = {volume.driver_config.name, volume.driver_config.options};
    }
  } else {
    return invalid(R"({}: the type must be "bind", "volume" or "tmpfs", not {})", field, quote(mount.type));
  }
  spec.request.host_config.mounts.push_back(std::move(mount));
  return {};
}

bool has_mount_at(const HostConfig& host, std::string_view target) {
  const auto binds_it = [&](const std::string& bind) { return split(bind, ':').at(1) == target; };
  return std::ranges::count(host.mounts, target, &EngineMount::target) > 0 ||
         std::ranges::any_of(host.binds, binds_it);
}

// The operator has granted these, so they need no further leave.
void add_granted_volume(const drivers::Mount& mount, Flavor flavor, HostConfig& host) {
  // A CSI plugin is given /dev, which its job may mount too. The engine would refuse the pair.
  const bool is_devices = mount.host_path == "/dev";
  if (is_devices && has_mount_at(host, mount.task_path)) return;
  constexpr auto propagations = std::to_array({"rprivate", "rslave", "rshared"});
  const char* propagation = propagations.at(static_cast<size_t>(mount.propagation));
  // In the long form, Podman leaves out what is already mounted inside.
  const bool holds_mounts = is_devices || mount.propagation != drivers::Mount::Propagation::none;
  if (!mount.selinux_label.empty() || (holds_mounts && flavor == Flavor::podman)) {
    return add_bind(host, mount.host_path, mount.task_path, {mount.read_only ? "ro" : "rw", propagation},
                    mount.selinux_label);
  }
  host.mounts.push_back({.type = "bind",
                         .source = mount.host_path,
                         .target = mount.task_path,
                         .read_only = mount.read_only,
                         .bind_options = BindOptions{propagation}});
}

Status add_device(const DeviceBlock& block, HostConfig& host) {
  if (block.host_path.empty()) return invalid("config.devices: each device needs a host_path");
  if (block.cgroup_permissions.find_first_not_of("rwm") != std::string::npos) {
    return invalid("config.devices: permissions are made of r, w and m, unlike {}",
                   quote(block.cgroup_permissions));
  }
  host.devices.push_back({block.host_path,
                          block.container_path.empty() ? block.host_path : block.container_path,
                          block.cgroup_permissions.empty() ? "rwm" : block.cgroup_permissions});
  return {};
}

}  // namespace

HostPath host_path(const drivers::Launch& launch, std::string_view written) {
  const fs::path root = fs::path(launch.alloc_root).lexically_normal();
  fs::path absolute = (root / launch.task / written).lexically_normal();
  if (!absolute.has_filename()) absolute = absolute.parent_path();
  const fs::path relative = absolute.lexically_relative(root);
  if (relative.empty() || *relative.begin() == "..") return {absolute};
  return {absolute, relative};
}

Status add_mounts(const SpecInput& input, ContainerSpec& spec) {
  const TaskConfig& config = input.config;
  HostConfig& host = spec.request.host_config;
  if (!config.volume_driver.empty() && !input.options.host_volumes) {
    return volumes_are_off(input, "config.volume_driver", "it uses volumes of the engine");
  }
  if (config.shm_size < 0) return invalid("config.shm_size cannot be negative");
  host.volume_driver = config.volume_driver;
  host.tmpfs = config.tmpfs;
  host.storage_opt = config.storage_opt;
  host.readonly_rootfs = config.readonly_rootfs;
  host.shm_size = config.shm_size;

  Status status = add_task_directories(input, spec);
  for (size_t i = 0; status && i < config.volumes.size(); ++i) {
    status = add_volume(input, config.volumes[i], fmt::format("config.volumes[{}]", i), spec);
  }
  for (size_t i = 0; status && i < config.mount.size(); ++i) {
    status = add_mount(input, config.mount[i], fmt::format("config.mount[{}]", i), spec);
  }
  for (size_t i = 0; status && i < config.mounts.size(); ++i) {
    status = add_mount(input, config.mounts[i], fmt::format("config.mounts[{}]", i), spec);
  }
  for (size_t i = 0; status && i < config.devices.size(); ++i) {
    status = add_device(config.devices[i], host);
  }
  for (const drivers::Mount& mount : input.launch.mounts) {
    add_granted_volume(mount, input.options.flavor, host);
  }
  return status;
}

}  // namespace berth::docker
