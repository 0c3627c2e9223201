#include "drivers/raw_exec.hpp"

#include <string_view>
#include <utility>

#include "base/glob.hpp"
#include "drivers/raw_exec_config.hpp"
#include "drivers/shim_driver.hpp"
#include "drivers/task_spec.hpp"

namespace berth::drivers {
namespace {

constexpr std::string_view cgroup_mount = "/sys/fs/cgroup";

struct Policy {
  bool enabled = false;
  std::vector<std::string> denied_envvars;
  DeniedIds denied_ids;
};

void remove_denied(StringMap& env, const std::vector<std::string>& patterns) {
  for (const std::string& pattern : patterns) {
    std::erase_if(env, [&](const auto& entry) { return matches_glob(pattern, entry.first); });
  }
}

std::string cgroup_path(std::string_view hierarchy, const std::string& path) {
  return path.starts_with('/') ? path : fmt::format("{}{}/{}", cgroup_mount, hierarchy, path);
}

void apply_cgroup_overrides(const RawExecConfig& config, shim::Spec& spec) {
  if (!config.cgroup_v2_override.empty())
    spec.task_unified_cgroup = cgroup_path("", config.cgroup_v2_override);
  for (const auto& [controller, path] : config.cgroup_v1_override) {
    spec.task_legacy_cgroups.push_back(cgroup_path("/" + controller, path));
  }
}

Result<shim::Spec> plan(const Launch& launch, const Policy& policy) {
  if (!policy.enabled) return invalid("raw_exec is disabled on this node");
  const Result<RawExecConfig> config = parse_raw_exec_config(launch.config);
  if (!config) return config.error();
  const Result<Account> account = allowed_account(launch.user, policy.denied_ids);
  if (!account) return account.error();

  shim::Spec spec = basic_spec(launch, *account);
  if (!config->work_dir.empty()) spec.work_dir = config->work_dir;
  spec.oom_score_adj = config->oom_score_adj;
  apply_cgroup_overrides(*config, spec);

  StringMap env = environment_for(launch, *account, spec.work_dir);
  const Result<std::string> program = find_program(config->command, launch, env);
  if (!program) return program.error();
  set_command(spec, *program, config->args);

  remove_denied(env, policy.denied_envvars);
  remove_denied(env, config->denied_envvars);
  set_environment(spec, env);
  return spec;
}

class RawExec final : public ShimDriver {
 public:
  RawExec(Policy policy, ShimRuns runs, std::string shim_path)
      : ShimDriver(std::move(runs), std::move(shim_path)), policy_(share(std::move(policy))) {}

  std::string_view name() const override { return "raw_exec"; }
  FileView file_view() const override { return FileView::host; }

  DriverInfo fingerprint() const override {
    if (!policy_->enabled) return {.health_description = "disabled"};
    return ready_with({{"driver.raw_exec", "1"}});
  }

 private:
  Planner planner() const override {
    return [policy = policy_](const Launch& launch) { return plan(launch, *policy); };
  }

  Ref<Policy> policy_;
};

}  // namespace

Result<std::unique_ptr<Driver>> make_raw_exec(RawExecOptions options, ShimHost host, Executor& executor,
                                              Poller& poller) {
  const Result<DeniedIds> denied =
      parse_denied_ids("raw_exec", options.denied_host_uids, options.denied_host_gids);
  if (!denied) return denied.error();

  const std::string shim_path = host.shim_path;
  Result<ShimRuns> runs = ShimRuns::open(std::move(host), executor, poller);
  if (!runs) return runs.error();
  Policy policy{options.enabled, std::move(options.denied_envvars), *denied};
  return std::make_unique<RawExec>(std::move(policy), *std::move(runs), shim_path);
}

}  // namespace berth::drivers
