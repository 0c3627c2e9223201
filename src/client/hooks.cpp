#include "client/hooks.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "client/environment.hpp"

namespace berth::client {
namespace {

template <Status (*Step)(Preparation&)>
void at_once(const std::shared_ptr<Preparation>& preparation, std::function<void(Status)> done) {
  std::exchange(done, nullptr)(Step(*preparation));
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

Status set_log_limits(Preparation& start) {
  const LogConfig config = start.task.log_config.value_or(LogConfig());
  drivers::LogLimits& limits = start.launch.logs;
  limits.disabled = config.disabled.value_or(false);
  limits.max_files = config.max_files.value_or(limits.max_files);
  if (config.max_file_size_mb) limits.max_file_bytes = int64_t{*config.max_file_size_mb} << 20;
  return {};
}

Status set_cores(Preparation& start) {
  if (const Ref<AllocatedResources>& resources = start.alloc->allocated_resources) {
    const auto own = resources->tasks.find(start.task.name);
    if (own != resources->tasks.end()) start.launch.cores = own->second.cpu.reserved_cores;
  }
  return {};
}

Status build_environment(Preparation& start) {
  const auto& [settings, node, dependencies] = start.surroundings;
  start.launch.host_env = inheritable_environment(dependencies.host_environment, settings);
  start.variables = {node_variables(node, settings.region), start.launch.host_env};
  start.launch.env =
      task_environment(*start.alloc, start.task, start.launch.alloc_root, settings, start.variables);
  for (const auto& [name, value] : start.launch.env) {
    start.variables.env[name] = value;
  }
  return {};
}

Status resolve_driver_config(Preparation& start) {
  Result<RawJson> config = resolve_config(start.task.config, start.variables);
  if (!config) return config.error();
  start.launch.config = *std::move(config);
  return {};
}

}  // namespace

std::span<const Hook> start_hooks() {
  static constexpr std::array<Hook, 6> hooks{
      at_once<check_driver_and_user>, make_directories,
      at_once<set_log_limits>,        at_once<set_cores>,
      at_once<build_environment>,     at_once<resolve_driver_config>,
  };
  return hooks;
}

}  // namespace berth::client
