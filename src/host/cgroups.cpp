#include "host/cgroups.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>
#include <vector>

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "drivers/os_error.hpp"
#include "host/cgroup_files.hpp"
#include "shim/descriptor.hpp"
#include "shim/processes.hpp"

namespace berth::host {
namespace {

using drivers::CgroupPlace;

constexpr std::string_view shims_name = "shims";

std::string scope(const std::string& parent, std::string_view name) {
  return fmt::format("{}/{}.scope", parent, name);
}

// With its parents. `path` is absolute.
bool make_directory(const std::string& path) {
  const auto make = [&] { return mkdir(path.c_str(), 0755) == 0 || errno == EEXIST; };
  return make() || (errno == ENOENT && make_directory(std::filesystem::path(path).parent_path()) && make());
}

// The parent's directory in this hierarchy, or "" if that is of another kind or cannot be written.
std::string claim(const std::string& hierarchy, long magic, const std::string& parent) {
  struct statfs kind{};
  if (statfs(hierarchy.c_str(), &kind) != 0 || kind.f_type != magic) return "";
  const std::string path = fmt::format("{}/{}", hierarchy, parent);
  return make_directory(path) && access(path.c_str(), W_OK) == 0 ? path : "";
}

std::vector<shim::Process> members_of(const std::string& cgroup) {
  const std::string listing = shim::read_file(cgroup + "/cgroup.procs");
  const std::string_view name = std::string_view(cgroup).substr(cgroup.rfind('/'));
  std::vector<shim::Process> members;
  for (const std::string_view line : split(listing, '\n')) {
    const auto process = shim::find_process(static_cast<int>(parse_integer(line).value_or(0)));
    // The number may have passed to a stranger since the listing was read.
    if (process && shim::read_file(fmt::format("/proc/{}/cgroup", line)).find(name) != std::string::npos) {
      members.push_back(*process);
    }
  }
  return members;
}

// A task that runs as root may have made cgroups of its own below.
bool destroy_tree(const std::string& cgroup) {
  if (rmdir(cgroup.c_str()) == 0 || errno == ENOENT) return true;

  // Version 2 kills them all at once. Version 1 freezes them, so that none can fork meanwhile.
  shim::write_setting(cgroup + "/cgroup.kill", "1");
  shim::write_setting(cgroup + "/freezer.state", "FROZEN");
  for (const shim::Process& process : members_of(cgroup)) {
    shim::kill_process(process);
  }
  shim::write_setting(cgroup + "/freezer.state", "THAWED");

  const shim::Descriptor directory = shim::open_directory(cgroup);
  for (const std::string& name : shim::list_directory(directory)) {
    if (shim::open_subdirectory(directory, name)) destroy_tree(fmt::format("{}/{}", cgroup, name));
  }
  return rmdir(cgroup.c_str()) == 0 || errno != EBUSY;
}

// A version 1 cpuset takes no process until it has cores and memory nodes.
void inherit_cpuset(const std::string& cgroup) {
  const std::string parent = std::filesystem::path(cgroup).parent_path();
  for (const char* file : {"/cpuset.cpus", "/cpuset.mems"}) {
    if (access((cgroup + file).c_str(), F_OK) != 0 || !trim(shim::read_file(cgroup + file)).empty()) continue;
    inherit_cpuset(parent);
    shim::write_setting(cgroup + file, shim::read_file(parent + file));
  }
}

// In version 2 a cgroup has the controllers that each of its ancestors hands down.
bool hand_down(std::string_view controller, const std::string& cgroup) {
  const std::string file = cgroup + "/cgroup.subtree_control";
  const std::string request = fmt::format("+{}", controller);
  if (access(file.c_str(), F_OK) != 0) return false;
  return shim::write_setting(file, request) ||
         (hand_down(controller, std::filesystem::path(cgroup).parent_path()) &&
          shim::write_setting(file, request));
}

class MountedCgroups final : public drivers::Cgroups {
 public:
  MountedCgroups(const std::string& parent, const std::string& mount_point) {
    std::string unified = claim(mount_point, CGROUP2_SUPER_MAGIC, parent);
    if (unified.empty()) {
      claim_legacy(parent, mount_point);
      unified = claim(mount_point + "/unified", CGROUP2_SUPER_MAGIC, parent);
    } else {
      claim_unified(unified);
    }

    // Beside version 1, a service manager follows its services in one of these two.
    shims_.unified = for_shims(unified);
    std::string named = for_shims(claim(mount_point + "/systemd", CGROUP_SUPER_MAGIC, parent));
    if (!named.empty()) shims_.legacy.push_back(std::move(named));

    if (!can_limit_memory())
      log::info("client: the memory cgroup cannot be written here, so tasks have no limits");
  }

  bool can_limit_memory() const override { return by_controller_.contains("memory"); }

  // Whoever tidies up empty cgroups may have removed these, and a shim would then stay in the agent's.
  CgroupPlace place_for_shims() const override {
    if (!shims_.unified.empty()) make_directory(shims_.unified);
    for (const std::string& cgroup : shims_.legacy) {
      make_directory(cgroup);
    }
    return shims_;
  }

  Result<CgroupPlace> create(const std::string& run_id, const drivers::Limits& limits) const override {
    CgroupPlace place{.oom_counter = path_to(run_id, oom_counter_file(version_))};
    for (const std::string& parent : parents_) {
      const std::string path = scope(parent, run_id);
      if (!make_directory(path)) return drivers::os_error("create the cgroup", path);
      if (version_ == CgroupVersion::unified) {
        place.unified = path;
      } else {
        inherit_cpuset(path);
        place.legacy.push_back(path);
      }
    }
    for (const CgroupSetting& setting : settings_for(version_, limits)) {
      if (!apply(run_id, setting) && setting.is_required) {
        return drivers::os_error(fmt::format("set the cgroup's {} to", setting.file), setting.value);
      }
    }
    return place;
  }

  void move_to_cores(const std::string& run_id, const std::vector<int>& cores) const override {
    apply(run_id, cores_setting(cores));
  }

  drivers::Usage measure(const std::string& run_id) const override {
    return usage_from(version_,
                      [&](std::string_view file) { return shim::read_file(path_to(run_id, file)); });
  }

  bool destroy(const std::string& run_id) const override {
    return run_id == shims_name || std::ranges::all_of(parents_, [&](const std::string& parent) {
             return destroy_tree(scope(parent, run_id));
           });
  }

 private:
  static std::string for_shims(const std::string& parent) {
    return !parent.empty() && make_directory(scope(parent, shims_name)) ? scope(parent, shims_name) : "";
  }

  void claim_unified(const std::string& parent) {
    version_ = CgroupVersion::unified;
    parents_ = {parent};
    for (const char* controller : {"cpu", "cpuset", "memory"}) {
      if (hand_down(controller, parent)) by_controller_[controller] = parent;
    }
  }

  // The freezer comes first, since destroy() kills through it.
  void claim_legacy(const std::string& parent, const std::string& mount_point) {
    for (const char* controller : {"freezer", "cpu", "cpuacct", "cpuset", "memory"}) {
      // Controllers that share a hierarchy are links to it.
      std::error_code missing;
      const std::string hierarchy =
          std::filesystem::canonical(fmt::format("{}/{}", mount_point, controller), missing);
      const std::string path = claim(hierarchy, CGROUP_SUPER_MAGIC, parent);
      if (path.empty()) continue;
      by_controller_[controller] = path;
      if (std::ranges::count(parents_, path) == 0) parents_.push_back(path);
    }
  }

  // Empty if the file's controller is not here.
  std::string path_to(const std::string& run_id, std::string_view file) const {
    const auto parent = by_controller_.find(std::string(file.substr(0, file.find('.'))));
    return parent == by_controller_.end() ? "" : fmt::format("{}/{}", scope(parent->second, run_id), file);
  }

  bool apply(const std::string& run_id, const CgroupSetting& setting) const {
    const std::string path = path_to(run_id, setting.file);
    if (path.empty() || shim::write_setting(path, setting.value)) return true;
    // A service manager may take back what was handed down, and a parent that was removed has nothing.
    return errno == ENOENT && version_ == CgroupVersion::unified &&
           hand_down(setting.file.substr(0, setting.file.find('.')), parents_.front()) &&
           shim::write_setting(path, setting.value);
  }

  CgroupVersion version_ = CgroupVersion::legacy;
  std::vector<std::string> parents_;  // Of the runs' cgroups, one in each hierarchy.
  StringMap by_controller_;
  CgroupPlace shims_;
};

}  // namespace

std::shared_ptr<const drivers::Cgroups> open_cgroups(const std::string& parent,
                                                     const std::string& mount_point) {
  return std::make_shared<MountedCgroups>(parent, mount_point);
}

}  // namespace berth::host
