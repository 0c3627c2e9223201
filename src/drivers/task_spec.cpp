#include "drivers/task_spec.hpp"

#include <algorithm>
#include <filesystem>
#include <type_traits>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"
#include "drivers/strays.hpp"
#include "shim/descriptor.hpp"

namespace berth::drivers {
namespace {

constexpr std::string_view default_path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

Result<DeniedIds::Ranges> parse_id_ranges(std::string_view driver, std::string_view option,
                                          std::string_view text) {
  DeniedIds::Ranges ranges;
  if (trim(text).empty()) return ranges;
  for (const std::string_view piece : split(text, ',')) {
    const std::vector<std::string_view> ends = split(piece, '-');
    const std::optional<int64_t> first = parse_integer(trim(ends.front()));
    const std::optional<int64_t> last = parse_integer(trim(ends.back()));
    if (ends.size() > 2 || !first || !last || *first > *last) {
      return invalid("{}'s {}: {} is neither a number nor a range such as 10-15", driver, option,
                     quote(piece));
    }
    ranges.emplace_back(*first, *last);
  }
  return ranges;
}

bool contains(const DeniedIds::Ranges& ranges, int64_t id) {
  return std::ranges::any_of(ranges,
                             [&](const auto& range) { return range.first <= id && id <= range.second; });
}

Status check_allowed(const Account& account, const DeniedIds& denied) {
  if (contains(denied.uids, account.uid)) {
    return invalid("this node's denied_host_uids forbids tasks to run as user ID {}", account.uid);
  }
  for (const uint32_t group : account.groups) {
    if (contains(denied.gids, group)) {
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

}  // namespace

void make_executable(const Launch& launch, const std::string& path) {
  namespace fs = std::filesystem;
  const fs::path root = fs::path(launch.alloc_root).lexically_normal();
  const fs::path relative = fs::path(path).lexically_normal().lexically_relative(root);
  if (relative.empty() || *relative.begin() == "..") return;
  // Tasks can write to these directories, so what a link there points to is left as it is.
  shim::Descriptor at = shim::open_directory(launch.alloc_root);
  for (const fs::path& step : relative.parent_path()) {
    at = shim::open_subdirectory(at, step.string());
  }
  const shim::Descriptor file(
      openat(at.get(), relative.filename().c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  if (status.st_nlink == 1 && (status.st_mode & 0111) == 0)
    fchmod(file.get(), (status.st_mode & 0777) | 0111);
}

bool is_file(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

Result<DeniedIds> parse_denied_ids(std::string_view driver, std::string_view uids, std::string_view gids) {
  const Result<DeniedIds::Ranges> users = parse_id_ranges(driver, "denied_host_uids", uids);
  if (!users) return users.error();
  const Result<DeniedIds::Ranges> groups = parse_id_ranges(driver, "denied_host_gids", gids);
  if (!groups) return groups.error();
  return DeniedIds{*users, *groups};
}

Result<Account> allowed_account(const std::string& user, const DeniedIds& denied) {
  Result<Account> account = account_for(user);
  if (!account) return account;
  if (const Status allowed = check_allowed(*account, denied); !allowed) return allowed.error();
  return account;
}

std::string task_directory(const Launch& launch) {
  return fmt::format("{}/{}", launch.alloc_root, launch.task);
}

shim::Spec basic_spec(const Launch& launch, const Account& account) {
  shim::Spec spec;
  spec.work_dir = task_directory(launch);
  spec.cores.assign(launch.limits.cores.begin(), launch.limits.cores.end());
  spec.network_namespace = launch.network.namespace_path;
  spec.alloc_root = launch.alloc_root;
  spec.task = launch.task;
  spec.max_log_files = launch.logs.disabled ? 0 : std::max(launch.logs.max_files, 1);
  spec.max_log_bytes = launch.logs.max_file_bytes;
  set_leash(spec, launch.leash);
  if (account.uid != geteuid()) {
    spec.uid = account.uid;
    spec.gid = account.gid;
    spec.groups.assign(account.groups.begin(), account.groups.end());
  }
  return spec;
}

void set_leash(shim::Spec& spec, const Leash& leash) {
  if (leash.lease_path.empty()) return;
  spec.format = shim::spec_version;
  spec.lease_path = leash.lease_path;
  spec.leased_volumes = leash.volumes;
}

StringMap environment_for(const Launch& launch, const Account& account, const std::string& work_dir) {
  StringMap env = launch.host_env;
  env["PWD"] = work_dir;
  if (!account.name.empty()) {
    env["HOME"] = account.home;
    env["USER"] = env["LOGNAME"] = account.name;
  }
  for (const auto& [name, value] : launch.env) {
    env[name] = value;
  }
  return env;
}

void set_environment(shim::Spec& spec, const StringMap& env) {
  spec.search_path = search_path(env);
  for (const auto& [name, value] : env) {
    if (name != run_id_variable) spec.env.push_back(fmt::format("{}={}", name, value));
  }
}

void set_command(shim::Spec& spec, const std::string& program, const std::vector<std::string>& args) {
  spec.program = program;
  spec.args = args;
  spec.args.insert(spec.args.begin(), program);
}

std::optional<std::string> find_in_task_directory(const std::string& command, const Launch& launch) {
  for (const std::string& relative : {"local/" + command, command}) {
    const std::string path = fmt::format("{}/{}", task_directory(launch), relative);
    if (!is_file(path)) continue;
    make_executable(launch, path);
    return relative;
  }
  return std::nullopt;
}

std::vector<std::string> search_path(const StringMap& env) {
  const auto listed = env.find("PATH");
  const std::string search = fmt::format("{}:{}", listed == env.end() ? "" : listed->second, default_path);
  std::vector<std::string> directories;
  for (const std::string_view directory : split(search, ':')) {
    if (directory.starts_with('/')) directories.emplace_back(directory);
  }
  return directories;
}

Result<std::string> find_program(const std::string& command, const Launch& launch, const StringMap& env) {
  if (const auto own = find_in_task_directory(command, launch)) {
    return fmt::format("{}/{}", task_directory(launch), *own);
  }
  if (command.starts_with('/')) make_executable(launch, command);
  if (command.find('/') != std::string::npos) return command;
  for (const std::string& directory : search_path(env)) {
    std::string path = fmt::format("{}/{}", directory, command);
    if (is_file(path) && access(path.c_str(), X_OK) == 0) return path;
  }
  return invalid("the command {} is not in the task's local/ directory, in its directory or on its PATH",
                 quote(command));
}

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

}  // namespace berth::drivers
