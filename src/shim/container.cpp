#include "shim/container.hpp"

#include "shim/descriptor.hpp"

namespace berth::shim {

std::optional<Process> find_container_process(int64_t pid, const std::string& container_id) {
  const std::optional<Process> process = find_process(static_cast<int>(pid));
  const std::string cgroups = read_file("/proc/" + std::to_string(pid) + "/cgroup");
  return cgroups.find(container_id) != std::string::npos ? process : std::nullopt;
}

}  // namespace berth::shim
