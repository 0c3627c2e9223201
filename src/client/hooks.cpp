#include "client/hooks.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "client/artifact_hook.hpp"
#include "client/environment.hpp"
#include "client/lease/lease_hook.hpp"
#include "client/network_hook.hpp"
#include "client/payload_hook.hpp"
#include "client/plugin_hook.hpp"
#include "client/supply_hooks.hpp"
#include "client/volume_hook.hpp"

namespace berth::client {
namespace {

template <Status (*Step)(Preparation&)>
void at_once(const std::shared_ptr<Preparation>& preparation, std::function<void(Status)> done) {
  std::exchange(done, nullptr)(Step(*preparation));
}

template <void (*Step)(Preparation&)>
void at_once(const std::shared_ptr<Preparation>& preparation, std::function<void(Status)> done) {
  Step(*preparation);
  std::exchange(done, nullptr)({});
}

Status check_driver_and_user(Preparation& start) {
  const Settings& settings = start.surroundings.settings;
  const Task& task = start.task;
  if (start.surroundings.driver(task.driver) == nullptr) {
    return invalid("this node has no driver {}", quote(task.driver));
  }
  if (std::ranges::count(settings.user_checked_drivers, task.driver) > 0 &&
      std::ranges::count(settings.user_denylist, task.user) > 0) {
    return invalid("this node's user.denylist forbids {} tasks to run as {}", task.driver, quote(task.user));
  }
  start.launch.user = task.user;
  return {};
}

void make_directories(const std::shared_ptr<Preparation>& start, std::function<void(Status)> done) {
  Directories& directories = start->surroundings.dependencies.directories;
  start->launch.alloc_root = directories.root_of(start->alloc->id);
  directories.create(start->alloc->id, start->task.name, start->task.user, std::move(done));
}

void hold_secrets(const std::shared_ptr<Preparation>& start, std::function<void(Status)> done) {
  const int size_mb = std::max(start->task.resources->secrets_mb.value_or(0), 1);
  Directories& directories = start->surroundings.dependencies.directories;
  directories.hold_secrets(start->alloc->id, start->task.name, size_mb, std::move(done));
}

Status set_log_limits(Preparation& start) {
  const LogConfig config = start.task.log_config.value_or(LogConfig());
  drivers::LogLimits& limits = start.launch.logs;
  limits.disabled = config.disabled.value_or(false);
  limits.max_files = config.max_files.value_or(limits.max_files);
  if (config.max_file_size_mb) limits.max_file_bytes = int64_t{*config.max_file_size_mb} << 20;
  return {};
}

Status set_origin(Preparation& start) {
  const Allocation& alloc = *start.alloc;
  start.launch.origin = {.alloc_id = alloc.id,
                         .namespace_ = alloc.namespace_,
                         .job_id = alloc.job_id,
                         .job_name = alloc.job->name.value_or(alloc.job_id),
                         .parent_job_id = alloc.job->parent_id.value_or(""),
                         .group = alloc.task_group,
                         .node_id = start.surroundings.node.id,
                         .node_name = start.surroundings.node.name};
  return {};
}

Status set_resources(Preparation& start) {
  const Ref<AllocatedResources>& resources = start.alloc->allocated_resources;
  if (!resources) return {};
  start.launch.network.group_ports = resources->shared.ports;
  const auto own = resources->tasks.find(start.task.name);
  if (own == resources->tasks.end()) return {};

  const AllocatedTask& given = own->second;
  const AllocatedMemory memory = memory_limits(given, start.task);
  const NodeCpu& node_cpu = start.surroundings.node.node_resources.cpu;
  start.launch.network.task_ports = ports_of(given);
  start.launch.limits = {.cpu_mhz = given.cpu.cpu_shares,
                         .node_cpu_mhz = node_cpu.cpu_shares,
                         .node_cores = node_cpu.total_cpu_cores,
                         .cores = given.cpu.reserved_cores,
                         .memory_mb = memory.memory_mb,
                         .memory_max_mb = memory.memory_max_mb};
  return {};
}

}  // namespace

std::span<const Hook> start_hooks() {
  // clang-format off
  static constexpr auto hooks = std::to_array<Hook>({
      at_once<check_driver_and_user>,
      at_once<set_origin>,
      at_once<set_log_limits>,
      at_once<set_resources>,
      make_directories,
      hold_secrets,
      write_payload,
      join_network,
      await_credentials,
      at_once<build_environment>,
      at_once<host_plugin>,
      await_volumes,
      mount_volumes,
      at_once<attach_leash>,
      at_once<check_driver_config>,
      fetch_artifacts,
      resolve_driver_config,
  });
  // clang-format on
  return hooks;
}

}  // namespace berth::client
