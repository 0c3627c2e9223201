#include "shim/program/freezer.hpp"

#include <string_view>

#include <unistd.h>

#include "shim/container.hpp"
#include "shim/descriptor.hpp"
#include "shim/fields.hpp"

namespace berth::shim {
namespace {

bool can_freeze(const std::string& cgroup) {
  return !cgroup.empty() && (access((cgroup + "/freezer.state").c_str(), W_OK) == 0 ||
                             access((cgroup + "/cgroup.freeze").c_str(), W_OK) == 0);
}

// From the text of /proc/PID/cgroup. The process may be in a cgroup below the container's.
void add_container_cgroups(std::vector<std::string>& found, std::string_view listing, const std::string& id) {
  while (!listing.empty()) {
    std::string_view line = take_until(listing, '\n');
    take_until(line, ':');
    const std::string_view controllers = take_until(line, ':');
    const size_t named = line.find(id);
    // Podman's monitor has the container's ID in its cgroup too.
    if (named == std::string_view::npos || line.find("conmon") != std::string_view::npos) continue;
    const std::string path(line.substr(0, line.find('/', named)));
    if (controllers == "freezer") found.insert(found.begin(), "/sys/fs/cgroup/freezer" + path);
    if (controllers.empty()) found.push_back("/sys/fs/cgroup" + path);
  }
}

}  // namespace

std::string find_freezer(const Spec& spec) {
  std::vector<std::string> cgroups;
  if (spec.container_id.empty()) {
    cgroups = spec.task_legacy_cgroups;
    cgroups.push_back(spec.task_unified_cgroup);
  } else {
    for (const Process& process : find_task_processes(spec)) {
      add_container_cgroups(cgroups, read_file("/proc/" + std::to_string(process.pid) + "/cgroup"),
                            spec.container_id);
    }
  }
  for (const std::string& cgroup : cgroups) {
    if (can_freeze(cgroup)) return cgroup;
  }
  return "";
}

bool is_wholly_frozen(const std::string& cgroup) {
  return read_file(cgroup + "/freezer.state").starts_with("FROZEN") ||
         read_file(cgroup + "/cgroup.events").find("frozen 1") != std::string::npos;
}

bool set_frozen(const std::string& cgroup, bool is_frozen) {
  return write_setting(cgroup + "/freezer.state", is_frozen ? "FROZEN" : "THAWED") ||
         write_setting(cgroup + "/cgroup.freeze", is_frozen ? "1" : "0");
}

void kill_members(const std::string& cgroup) {
  if (write_setting(cgroup + "/cgroup.kill", "1")) return;
  const std::string listing = read_file(cgroup + "/cgroup.procs");
  for (std::string_view rest = listing; !rest.empty();) {
    const auto pid = static_cast<int>(to_number(take_until(rest, '\n')).value_or(0));
    if (const std::optional<Process> process = find_process(pid)) kill_process(*process);
  }
  const Descriptor directory = open_directory(cgroup);
  for (const std::string& name : list_directory(directory)) {
    if (open_subdirectory(directory, name)) kill_members(std::string(cgroup).append("/").append(name));
  }
}

std::vector<Process> find_task_processes(const Spec& spec) {
  std::vector<Process> all = list_processes();
  if (spec.container_id.empty()) return descendants_of({getpid()}, all);
  std::erase_if(all, [&](const Process& one) { return !find_container_process(one.pid, spec.container_id); });
  return all;
}

}  // namespace berth::shim
