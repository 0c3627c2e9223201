#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fields.hpp"
#include "base/result.hpp"
#include "base/values.hpp"
#include "drivers/capabilities.hpp"
#include "drivers/cgroups.hpp"
#include "drivers/launch.hpp"
#include "drivers/task_spec.hpp"
#include "shim/protocol.hpp"

// What the exec and java drivers share: a task in a sandbox.
namespace berth::drivers {

// The options of their `plugin` blocks, and the client's `chroot_env`.
struct IsolationOptions {
  bool enabled = true;
  std::string default_pid_mode;
  std::string default_ipc_mode;
  bool no_pivot_root = false;
  std::optional<std::vector<std::string>> allow_caps;
  std::string denied_host_uids;
  std::string denied_host_gids;
  StringMap chroot_env;  // From a path on the host to one in the sandbox. Empty for the usual ones.
};

// The same, checked.
struct IsolationPolicy {
  bool enabled = true;
  bool own_pids = true;
  bool own_ipc = true;
  bool no_pivot_root = false;
  Capabilities allowed = 0;
  DeniedIds denied_ids;
  std::vector<shim::Bind> lent;
};

Result<IsolationPolicy> isolation_policy(std::string_view driver, const IsolationOptions& options);

// The options of a task's `config`.
struct IsolationConfig {
  std::string work_dir;
  std::string pid_mode;
  std::string ipc_mode;
  std::vector<std::string> cap_add;
  std::vector<std::string> cap_drop;
};
BOOST_DESCRIBE_STRUCT(IsolationConfig, (), (work_dir, pid_mode, ipc_mode, cap_add, cap_drop))

// What keeps this machine from isolating tasks. Empty if nothing does.
std::string obstacle_to_isolation(const Cgroups& cgroups);

// All of a spec but its command. It may block.
Result<shim::Spec> isolated_spec(const Launch& launch, const IsolationConfig& config,
                                 const IsolationPolicy& policy);

}  // namespace berth::drivers
