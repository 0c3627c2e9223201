#include "drivers/exec.hpp"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "drivers/config_reader.hpp"
#include "drivers/shim_driver.hpp"
#include "drivers/task_spec.hpp"

namespace berth::drivers {
namespace {

struct ExecConfig {
  std::string command;
  std::vector<std::string> args;
};
BOOST_DESCRIBE_STRUCT(ExecConfig, (), (command, args))

// As the task sees it. A bare name that is in none of these places is left for the shim to seek on the PATH.
std::string locate(const std::string& command, const Launch& launch) {
  if (const auto own = find_in_task_directory(command, launch)) {
    return own->starts_with('/') ? *own : "/" + *own;
  }
  // The shared directory is beside the task's on the node, and inside it for the task.
  if (command.starts_with("/alloc/") || command.starts_with("alloc/")) {
    make_executable(launch, fmt::format("{}/{}", launch.alloc_root, command));
  }
  for (const Mount& mount : launch.mounts) {
    if (is_file(fmt::format("{}/{}", mount.host_path, command)))
      return fmt::format("{}/{}", mount.task_path, command);
  }
  return command;
}

Result<shim::Spec> plan(const Launch& launch, const IsolationPolicy& policy) {
  ExecConfig config;
  IsolationConfig isolation;
  if (const Status read = read_configs("exec", launch.config, config, isolation); !read) return read.error();
  if (config.command.empty()) return invalid("config.command is missing or empty");
  Result<shim::Spec> spec = isolated_spec(launch, isolation, policy);
  if (spec) set_command(*spec, locate(config.command, launch), config.args);
  return spec;
}

class Exec final : public ShimDriver {
 public:
  Exec(IsolationPolicy policy, ShimRuns runs, const ShimHost& host)
      : ShimDriver(std::move(runs), host.shim_path),
        policy_(share(std::move(policy))),
        obstacle_(obstacle_to_isolation(*host.cgroups)) {}

  std::string_view name() const override { return "exec"; }
  FileView file_view() const override { return FileView::chroot; }

  DriverInfo fingerprint() const override {
    if (!policy_->enabled) return {.health_description = "disabled"};
    if (!obstacle_.empty()) return {.health_description = obstacle_};
    return ready_with({{"driver.exec", "1"}});
  }

 private:
  Planner planner() const override {
    return [policy = policy_](const Launch& launch) { return plan(launch, *policy); };
  }

  Ref<IsolationPolicy> policy_;
  std::string obstacle_;
};

}  // namespace

Result<std::unique_ptr<Driver>> make_exec(const IsolationOptions& options, ShimHost host, Executor& executor,
                                          Poller& poller) {
  Result<IsolationPolicy> policy = isolation_policy("exec", options);
  if (!policy) return policy.error();
  Result<ShimRuns> runs = ShimRuns::open(host, executor, poller);
  if (!runs) return runs.error();
  return std::make_unique<Exec>(*std::move(policy), *std::move(runs), host);
}

}  // namespace berth::drivers
