#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "docker/spec_steps.hpp"
#include "drivers/capabilities.hpp"

namespace berth::docker {
namespace {

// What Docker gives a container that asks for nothing. Podman gives some of these.
constexpr auto engine_capabilities =
    std::to_array({"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD",
                   "NET_BIND_SERVICE", "NET_RAW", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"});

std::set<std::string> capability_names(const Strings& written) {
  std::set<std::string> names;
  for (const std::string& text : written) {
    const std::string name = to_upper(trim(text));
    if (!name.empty()) names.insert(name.starts_with("CAP_") ? name.substr(4) : name);
  }
  return names;
}

Status add_capabilities(const SpecInput& input, HostConfig& host) {
  const std::set<std::string> allowed = capability_names(input.options.allow_caps);
  const std::set<std::string> added = capability_names(input.config.cap_add);
  std::set<std::string> dropped = capability_names(input.config.cap_drop);
  const auto is_allowed = [&](const std::string& name) {
    return allowed.contains("ALL") || allowed.contains(name);
  };

  Strings refused;
  for (const std::string& name : added) {
    if (!is_allowed(name)) refused.push_back(quote(to_lower(name)));
  }
  if (!refused.empty()) {
    // No operator can allow a name that is misspelt.
    const auto known = drivers::parse_capabilities("config.cap_add", input.config.cap_add);
    if (!known) return known.error();
    return invalid("config.cap_add: allow_caps in this node's {} plugin lacks {}",
                   driver_name(input.options.flavor), join(refused, ", "));
  }
  for (const char* name : engine_capabilities) {
    if (!is_allowed(name) && !dropped.contains("ALL")) dropped.insert(name);
  }
  // Podman refuses a name that is in both lists.
  std::erase_if(dropped, [&](const std::string& name) { return added.contains(name); });
  host.cap_add.assign(added.begin(), added.end());
  host.cap_drop.assign(dropped.begin(), dropped.end());
  return {};
}

Status check_privileged(const SpecInput& input) {
  if (input.options.allow_privileged) return {};
  const TaskConfig& config = input.config;
  const auto refusal = [&](std::string_view what) {
    return invalid("config.{} needs allow_privileged = true in this node's {} plugin", what,
                   driver_name(input.options.flavor));
  };
  if (config.privileged) return refusal("privileged");
  for (const auto& [key, mode] :
       {std::pair{"ipc_mode", config.ipc_mode}, std::pair{"pid_mode", config.pid_mode},
        std::pair{"uts_mode", config.uts_mode}}) {
    const bool is_own = mode.empty() || mode == "none" || mode == "private" || mode == "shareable";
    if (!is_own) return refusal(fmt::format("{} = {}", key, quote(mode)));
  }
  return {};
}

void add_security_options(const SpecInput& input, ContainerSpec& spec) {
  constexpr std::string_view key = "seccomp";
  for (const std::string& option : input.config.security_opt) {
    const bool is_seccomp = option.starts_with("seccomp=") || option.starts_with("seccomp:");
    const std::string profile = is_seccomp ? option.substr(key.size() + 1) : "";
    const bool is_file =
        !profile.empty() && profile != "unconfined" && profile != "builtin" && profile[0] != '{';
    if (is_file && input.options.flavor == Flavor::docker) {
      spec.seccomp_file = host_path(input.launch, profile).absolute;
    } else {
      spec.request.host_config.security_opt.push_back(option);
    }
  }
}

}  // namespace

Status add_privileges(const SpecInput& input, ContainerSpec& spec) {
  const TaskConfig& config = input.config;
  if (Status allowed = check_privileged(input); !allowed) return allowed;
  if (!config.runtime.empty() && std::ranges::count(input.options.allow_runtimes, config.runtime) == 0) {
    return invalid("config.runtime: allow_runtimes in this node's docker plugin lacks {}",
                   quote(config.runtime));
  }
  if (!config.cgroupns.empty() && config.cgroupns != "host" && config.cgroupns != "private") {
    return invalid(R"(config.cgroupns must be "host" or "private", not {})", quote(config.cgroupns));
  }
  if (!config.isolation.empty() && config.isolation != "default") {
    return invalid("config.isolation is for Windows, and this node runs Linux");
  }

  HostConfig& host = spec.request.host_config;
  host.privileged = config.privileged;
  host.group_add = config.group_add;
  host.sysctls = config.sysctl;
  host.ipc_mode = config.ipc_mode;
  host.pid_mode = config.pid_mode;
  host.uts_mode = config.uts_mode;
  host.userns_mode = config.userns_mode;
  host.cgroupns_mode = config.cgroupns;
  host.runtime = config.runtime;
  add_security_options(input, spec);
  return add_capabilities(input, host);
}

}  // namespace berth::docker
