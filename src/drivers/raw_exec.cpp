#include "drivers/raw_exec.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"
#include "drivers/accounts.hpp"
#include "drivers/raw_exec_config.hpp"
#include "drivers/shim_runs.hpp"
#include "drivers/strays.hpp"
#include "shim/descriptor.hpp"

namespace berth::drivers {
namespace {

constexpr std::string_view cgroup_mount = "/sys/fs/cgroup";
constexpr std::string_view default_path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

using IdRanges = std::vector<std::pair<int64_t, int64_t>>;

struct Policy {
  bool enabled = false;
  std::vector<std::string> denied_envvars;
  IdRanges denied_uids;
  IdRanges denied_gids;
};

Result<IdRanges> parse_id_ranges(std::string_view option, std::string_view text) {
  IdRanges ranges;
  if (trim(text).empty()) return ranges;
  for (const std::string_view piece : split(text, ',')) {
    const std::vector<std::string_view> ends = split(piece, '-');
    const std::optional<int64_t> first = parse_integer(trim(ends.front()));
    const std::optional<int64_t> last = parse_integer(trim(ends.back()));
    if (ends.size() > 2 || !first || !last || *first > *last) {
      return invalid("raw_exec's {}: {} is neither a number nor a range such as 10-15", option, quote(piece));
    }
    ranges.emplace_back(*first, *last);
  }
  return ranges;
}

bool contains(const IdRanges& ranges, int64_t id) {
  return std::ranges::any_of(ranges,
                             [&](const auto& range) { return range.first <= id && id <= range.second; });
}

Status check_allowed(const Account& account, const Policy& policy) {
  if (contains(policy.denied_uids, account.uid)) {
    return invalid("this node's denied_host_uids forbids tasks to run as user ID {}", account.uid);
  }
  for (const uint32_t group : account.groups) {
    if (contains(policy.denied_gids, group)) {
      return invalid("this node's denied_host_gids forbids tasks to run with group ID {}", group);
    }
  }
  return {};
}

// The agent's own account may have no name, as in many containers.
Result<Account> account_for(const std::string& user) {
  if (!user.empty()) return find_account(user);
  Account own{.uid = geteuid(), .gid = getegid()};
  own.groups.resize(static_cast<size_t>(std::max(getgroups(0, nullptr), 0)));
  (void)!getgroups(static_cast<int>(own.groups.size()), own.groups.data());
  own.groups.push_back(own.gid);
  return own;
}

StringMap environment_for(const Launch& launch, const Account& account, const std::string& work_dir) {
  StringMap env = launch.host_env;
  env["PWD"] = work_dir;
  if (!launch.user.empty()) {
    env["HOME"] = account.home;
    env["USER"] = env["LOGNAME"] = account.name;
  }
  for (const auto& [name, value] : launch.env) {
    env[name] = value;
  }
  return env;
}

void remove_denied(StringMap& env, const std::vector<std::string>& patterns) {
  for (const std::string& pattern : patterns) {
    std::erase_if(env, [&](const auto& entry) { return matches_glob(pattern, entry.first); });
  }
}

// A file that came with the task may lack the right to execute. The task can write to these
// directories, so what a link there points to is left as it is.
void make_executable(const std::string& task_dir, const std::string& relative) {
  shim::Descriptor at = shim::open_directory(task_dir);
  const std::vector<std::string_view> steps = split(relative, '/');
  if (std::ranges::find(steps, "..") != steps.end()) return;
  for (size_t i = 0; i + 1 < steps.size(); ++i) {
    if (!steps[i].empty()) at = shim::open_subdirectory(at, std::string(steps[i]));
  }
  const std::string name(steps.back());
  const shim::Descriptor file(openat(at.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (file && fstat(file.get(), &status) == 0 && status.st_nlink == 1 && (status.st_mode & 0111) == 0) {
    fchmod(file.get(), (status.st_mode & 0777) | 0111);
  }
}

bool is_file(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

Result<std::string> find_program(const std::string& command, const std::string& task_dir,
                                 const StringMap& env) {
  for (const std::string& relative : {"local/" + command, command}) {
    std::string path = fmt::format("{}/{}", task_dir, relative);
    if (!is_file(path)) continue;
    make_executable(task_dir, relative);
    return path;
  }
  if (command.find('/') != std::string::npos) return command;

  const auto listed = env.find("PATH");
  const std::string search = fmt::format("{}:{}", listed == env.end() ? "" : listed->second, default_path);
  for (const std::string_view directory : split(search, ':')) {
    std::string path = fmt::format("{}/{}", directory, command);
    if (directory.starts_with('/') && is_file(path) && access(path.c_str(), X_OK) == 0) return path;
  }
  return invalid("the command {} is not in the task's local/ directory, in its directory or on its PATH",
                 quote(command));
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

// The kernel could not pass one on, and in a spec it would end the field.
Status refuse_nul_bytes(const shim::Spec& spec) {
  std::string_view culprit;
  const auto check = [&](std::string_view name, const std::string& text) {
    if (text.find('\0') != std::string::npos) culprit = name;
  };
  shim::Spec::fields(spec, [&]<class Field>(std::string_view name, const Field& field) {
    if constexpr (std::is_same_v<Field, std::string>) {
      check(name, field);
    } else if constexpr (std::is_same_v<Field, std::vector<std::string>>) {
      std::ranges::for_each(field, [&](const std::string& text) { check(name, text); });
    }
  });
  if (culprit.empty()) return {};
  return invalid("the task's {} contains a NUL byte", culprit);
}

Result<shim::Spec> plan(const Launch& launch, const Policy& policy) {
  if (!policy.enabled) return invalid("raw_exec is disabled on this node");
  const Result<RawExecConfig> config = parse_raw_exec_config(launch.config);
  if (!config) return config.error();
  const Result<Account> account = account_for(launch.user);
  if (!account) return account.error();
  if (const Status allowed = check_allowed(*account, policy); !allowed) return allowed.error();

  const std::string task_dir = fmt::format("{}/{}", launch.alloc_root, launch.task);
  shim::Spec spec{
      .work_dir = config->work_dir.empty() ? task_dir : config->work_dir,
      .oom_score_adj = config->oom_score_adj,
      .cores = {launch.limits.cores.begin(), launch.limits.cores.end()},
      .alloc_root = launch.alloc_root,
      .task = launch.task,
      .max_log_files = launch.logs.disabled ? 0 : std::max(launch.logs.max_files, 1),
      .max_log_bytes = launch.logs.max_file_bytes,
  };
  if (account->uid != geteuid()) {
    spec.uid = account->uid;
    spec.gid = account->gid;
    spec.groups.assign(account->groups.begin(), account->groups.end());
  }
  apply_cgroup_overrides(*config, spec);

  StringMap env = environment_for(launch, *account, spec.work_dir);
  Result<std::string> program = find_program(config->command, task_dir, env);
  if (!program) return program.error();
  spec.program = *std::move(program);
  spec.args = config->args;
  spec.args.insert(spec.args.begin(), spec.program);

  remove_denied(env, policy.denied_envvars);
  remove_denied(env, config->denied_envvars);
  env.erase(std::string(run_id_variable));
  for (const auto& [name, value] : env) {
    spec.env.push_back(fmt::format("{}={}", name, value));
  }
  if (const Status clean = refuse_nul_bytes(spec); !clean) return clean.error();
  return spec;
}

class RawExec final : public Driver {
 public:
  RawExec(Policy policy, ShimRuns runs, bool has_shim, std::string shim_path)
      : policy_(share(std::move(policy))),
        runs_(std::move(runs)),
        has_shim_(has_shim),
        shim_path_(std::move(shim_path)) {}

  std::string_view name() const override { return "raw_exec"; }
  FileView file_view() const override { return FileView::host; }

  DriverInfo fingerprint() const override {
    if (!policy_->enabled) return {.health_description = "disabled"};
    if (!has_shim_) {
      return {.detected = true,
              .health_description = fmt::format("{} is missing; install it beside berth", shim_path_)};
    }
    return {.attributes = {{"driver.raw_exec", "1"}},
            .detected = true,
            .healthy = true,
            .health_description = "Healthy"};
  }

  std::unique_ptr<Run> start(Launch launch, RunCallbacks callbacks) override {
    const std::string run_id = launch.run_id;
    auto planner = [policy = policy_, launch = std::move(launch)] { return plan(launch, *policy); };
    return runs_.start(run_id, std::move(planner), std::move(callbacks));
  }

  std::unique_ptr<Run> adopt(const std::string& run_id, RunCallbacks callbacks) override {
    return runs_.adopt(run_id, std::move(callbacks));
  }

  void forget(const std::string& run_id) override { runs_.forget(run_id); }
  std::vector<std::string> known_runs() const override { return runs_.known_runs(); }

 private:
  Ref<Policy> policy_;
  ShimRuns runs_;
  bool has_shim_;
  std::string shim_path_;
};

}  // namespace

Result<std::unique_ptr<Driver>> make_raw_exec(RawExecOptions options, ShimHost host, Executor& executor,
                                              Poller& poller) {
  const Result<IdRanges> uids = parse_id_ranges("denied_host_uids", options.denied_host_uids);
  if (!uids) return uids.error();
  const Result<IdRanges> gids = parse_id_ranges("denied_host_gids", options.denied_host_gids);
  if (!gids) return gids.error();

  const std::string shim_path = host.shim_path;
  Result<ShimRuns> runs = ShimRuns::open(std::move(host), executor, poller);
  if (!runs) return runs.error();
  Policy policy{options.enabled, std::move(options.denied_envvars), *uids, *gids};
  const bool has_shim = access(shim_path.c_str(), X_OK) == 0;
  return std::make_unique<RawExec>(std::move(policy), *std::move(runs), has_shim, shim_path);
}

}  // namespace berth::drivers
