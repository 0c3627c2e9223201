#include "host/cgroups.hpp"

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

// Runs are tracked in one hierarchy: the unified one, or the freezer of version 1.
class MountedCgroups final : public drivers::Cgroups {
 public:
  MountedCgroups(const std::string& parent, const std::string& mount_point) {
    runs_ = claim(mount_point, CGROUP2_SUPER_MAGIC, parent);
    unified_ = !runs_.empty();
    if (!unified_) runs_ = claim(mount_point + "/freezer", CGROUP_SUPER_MAGIC, parent);

    // Beside version 1, a service manager follows its services in one of these two.
    shims_.unified =
        for_shims(unified_ ? runs_ : claim(mount_point + "/unified", CGROUP2_SUPER_MAGIC, parent));
    std::string named = for_shims(claim(mount_point + "/systemd", CGROUP_SUPER_MAGIC, parent));
    if (!named.empty()) shims_.legacy.push_back(std::move(named));

    if (runs_.empty()) log::info("client: cgroups cannot be written here, so tasks run without them");
  }

  // Whoever tidies up empty cgroups may have removed these, and a shim would then stay in the agent's.
  CgroupPlace place_for_shims() const override {
    if (!shims_.unified.empty()) make_directory(shims_.unified);
    for (const std::string& cgroup : shims_.legacy) {
      make_directory(cgroup);
    }
    return shims_;
  }

  Result<CgroupPlace> create(const std::string& run_id) const override {
    if (runs_.empty()) return CgroupPlace();
    const std::string path = scope(runs_, run_id);
    if (!make_directory(path)) return drivers::os_error("create the cgroup", path);
    return unified_ ? CgroupPlace{.unified = path} : CgroupPlace{.legacy = {path}};
  }

  bool destroy(const std::string& run_id) const override {
    return runs_.empty() || run_id == shims_name || destroy_tree(scope(runs_, run_id));
  }

 private:
  static std::string for_shims(const std::string& parent) {
    return !parent.empty() && make_directory(scope(parent, shims_name)) ? scope(parent, shims_name) : "";
  }

  std::string runs_;
  bool unified_ = false;
  CgroupPlace shims_;
};

}  // namespace

std::shared_ptr<const drivers::Cgroups> open_cgroups(const std::string& parent,
                                                     const std::string& mount_point) {
  return std::make_shared<MountedCgroups>(parent, mount_point);
}

}  // namespace berth::host
