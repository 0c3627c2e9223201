#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "docker/container_spec.hpp"
#include "docker/options.hpp"
#include "docker/task_config.hpp"
#include "drivers/launch.hpp"

// The parts of container_spec(). Each fills in one subject.
namespace berth::docker {

struct SpecInput {
  const Options& options;
  const drivers::Launch& launch;
  const TaskConfig& config;
};

Status add_mounts(const SpecInput& input, ContainerSpec& spec);
Status add_limits(const SpecInput& input, ContainerSpec& spec);
Status add_privileges(const SpecInput& input, ContainerSpec& spec);
// After add_mounts(), since a task may bind its own /etc/hosts or /etc/resolv.conf.
Status add_network(const SpecInput& input, ContainerSpec& spec);

std::string container_name(std::string_view task, std::string_view alloc_id);

// A path on the host that a task names. A relative one starts at the task's directory.
struct HostPath {
  std::string absolute;
  std::optional<std::string> in_allocation;  // The same from the allocation's directory, if it is inside.
};
HostPath host_path(const drivers::Launch& launch, std::string_view written);

}  // namespace berth::docker
