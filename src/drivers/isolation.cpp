#include "drivers/isolation.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <map>
#include <utility>

#include <sys/mount.h>
#include <unistd.h>

#include "base/text.hpp"
#include "drivers/syscall_filter.hpp"

namespace berth::drivers {
namespace {

using shim::Bind;

constexpr const char* default_user = "nobody";
constexpr std::array usual_lent{
    "/bin", "/etc", "/lib", "/lib32", "/lib64", "/run/resolvconf", "/run/systemd/resolve", "/sbin", "/usr"};

// Whether the task gets a namespace of its own.
Result<bool> parse_mode(std::string_view field, const std::string& mode, bool unset) {
  if (mode.empty()) return unset;
  if (mode == "private" || mode == "host") return mode == "private";
  return invalid(R"({} must be "private" or "host", not {})", field, quote(mode));
}

Result<std::string> target_in_sandbox(std::string_view what, const std::string& path) {
  std::string target = std::filesystem::path("/" + path).lexically_normal();
  if (target.ends_with('/')) target.pop_back();
  if (target.empty()) return invalid("{} cannot be mounted at {}, the task's root", what, quote(path));
  return target;
}

Result<std::vector<Bind>> lent_binds(const StringMap& chroot_env) {
  constexpr int64_t flags = Bind::read_only | Bind::lent;
  std::vector<Bind> binds;
  for (const auto& [source, path] : chroot_env) {
    if (!source.starts_with('/'))
      return invalid("client.chroot_env: {} is not an absolute path", quote(source));
    Result<std::string> target = target_in_sandbox("client.chroot_env: " + quote(source), path);
    if (!target) return target.error();
    binds.push_back({source, *std::move(target), flags});
  }
  if (!binds.empty()) return binds;
  for (const char* path : usual_lent) {
    binds.push_back({path, path, flags});
  }
  return binds;
}

int64_t flags_of(const Mount& mount) {
  int64_t flags = mount.read_only ? int64_t{Bind::read_only} : 0;
  if (mount.propagation == Mount::Propagation::host_to_task) flags |= Bind::follows_host;
  if (mount.propagation == Mount::Propagation::bidirectional) flags |= Bind::shared;
  return flags;
}

Status add_binds(shim::Sandbox& sandbox, const Launch& launch, const std::vector<Bind>& lent) {
  // Sorted by target, each comes after those that hold it. Of two at one place, the later shows.
  std::multimap<std::string, Bind> sorted;
  const auto add = [&](const Bind& bind) { sorted.emplace(bind.target, bind); };
  std::ranges::for_each(lent, add);
  add({launch.alloc_root + "/alloc", "/alloc"});
  if (!launch.network.hosts_file.empty()) add({launch.network.hosts_file, "/etc/hosts", Bind::read_only});
  if (!launch.network.resolv_conf.empty())
    add({launch.network.resolv_conf, "/etc/resolv.conf", Bind::read_only});
  for (const Mount& mount : launch.mounts) {
    const Result<std::string> target = target_in_sandbox("a volume", mount.task_path);
    if (!target) return target.error();
    add({mount.host_path, *target, flags_of(mount)});
  }
  for (auto& [target, bind] : sorted) {
    sandbox.add(std::move(bind));
  }
  return {};
}

Result<shim::Sandbox> sandbox_for(const Launch& launch, const IsolationConfig& config,
                                  const IsolationPolicy& policy, const Account& account) {
  const Result<bool> own_pids = parse_mode("config.pid_mode", config.pid_mode, policy.own_pids);
  if (!own_pids) return own_pids.error();
  const Result<bool> own_ipc = parse_mode("config.ipc_mode", config.ipc_mode, policy.own_ipc);
  if (!own_ipc) return own_ipc.error();
  const Result<CapabilityGrant> grant =
      grant_capabilities(policy.allowed, config.cap_add, config.cap_drop, account.uid == 0);
  if (!grant) return grant.error();
  Result<std::vector<int64_t>> filter = syscall_filter(grant->held);
  if (!filter) return filter.error();

  shim::Sandbox sandbox{.root = task_directory(launch),
                        .no_pivot_root = policy.no_pivot_root ? 1 : 0,
                        .own_pids = *own_pids ? 1 : 0,
                        .own_ipc = *own_ipc ? 1 : 0,
                        .hostname = launch.network.hostname,
                        .capability_bound = static_cast<int64_t>(grant->bound),
                        .capabilities = static_cast<int64_t>(grant->held),
                        .syscall_filter = *std::move(filter)};
  if (const Status added = add_binds(sandbox, launch, policy.lent); !added) return added.error();
  return sandbox;
}

}  // namespace

Result<IsolationPolicy> isolation_policy(std::string_view driver, const IsolationOptions& options) {
  const auto field = [&](std::string_view name) { return fmt::format("{}'s {}", driver, name); };
  const Result<bool> own_pids = parse_mode(field("default_pid_mode"), options.default_pid_mode, true);
  if (!own_pids) return own_pids.error();
  const Result<bool> own_ipc = parse_mode(field("default_ipc_mode"), options.default_ipc_mode, true);
  if (!own_ipc) return own_ipc.error();
  const Result<Capabilities> allowed = options.allow_caps
                                           ? parse_capabilities(field("allow_caps"), *options.allow_caps)
                                           : default_capabilities();
  if (!allowed) return allowed.error();
  const Result<DeniedIds> denied =
      parse_denied_ids(driver, options.denied_host_uids, options.denied_host_gids);
  if (!denied) return denied.error();
  const Result<std::vector<Bind>> lent = lent_binds(options.chroot_env);
  if (!lent) return lent.error();
  return IsolationPolicy{options.enabled, *own_pids, *own_ipc, options.no_pivot_root,
                         *allowed,        *denied,   *lent};
}

std::string obstacle_to_isolation(const Cgroups& cgroups) {
  if (geteuid() != 0) return "the agent does not run as root";
  if (!cgroups.can_limit_memory()) return "the memory cgroup cannot be written";
  // With these arguments the call changes nothing, and fails with EINVAL at the latest.
  mount_setattr(-1, "", 0, nullptr, 0);
  if (errno == ENOSYS) return "Linux 5.12 or later is needed";
  return errno == EPERM ? "the agent may not mount" : "";
}

Result<shim::Spec> isolated_spec(const Launch& launch, const IsolationConfig& config,
                                 const IsolationPolicy& policy) {
  if (!policy.enabled) return invalid("the task's driver is disabled on this node");
  if (!config.work_dir.empty() && !config.work_dir.starts_with('/')) {
    return invalid("config.work_dir must be an absolute path, not {}", quote(config.work_dir));
  }
  const Result<Account> account =
      allowed_account(launch.user.empty() ? default_user : launch.user, policy.denied_ids);
  if (!account) return account.error();
  Result<shim::Sandbox> sandbox = sandbox_for(launch, config, policy, *account);
  if (!sandbox) return sandbox.error();

  shim::Spec spec = basic_spec(launch, *account);
  spec.sandbox = *std::move(sandbox);
  spec.work_dir = config.work_dir.empty() ? "/" : config.work_dir;
  StringMap env = environment_for(launch, *account, spec.work_dir);
  if (!launch.env.contains("TMPDIR")) env["TMPDIR"] = "/tmp";  // The agent's is not in the sandbox.
  set_environment(spec, env);
  return spec;
}

}  // namespace berth::drivers
