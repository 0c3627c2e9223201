#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "csi/plugin.hpp"
#include "model/plugin_roles.hpp"

namespace berth::client {

inline constexpr const char* plugin_socket_name = "csi.sock";

// The directories that one run of a CSI plugin's task is given. Both are absolute.
struct PluginSite {
  std::string socket_dir;   // The run's own.
  std::string volumes_dir;  // Shared by the plugin's runs.
};

// What the machine keeps for the runs of CSI plugins. Nothing here waits for a plugin.
class PluginSites {
 public:
  virtual ~PluginSites() = default;

  // Makes whatever is missing. With `shares_mounts`, what a container mounts in `volumes_dir` shows on the
  // node.
  virtual Result<PluginSite> prepare(const std::string& run_id, const std::string& plugin_id,
                                     PluginRoles roles, bool shares_mounts) = 0;

  // Empty while the run's directory holds none.
  virtual std::string find_socket(const std::string& run_id) const = 0;
  virtual std::unique_ptr<csi::Plugin> connect(const std::string& socket_path) = 0;

  // What was last known of a run, for the next agent. It need not survive a reboot.
  virtual void remember(const std::string& run_id, const CsiInfo& info) = 0;
  virtual std::optional<CsiInfo> recall(const std::string& run_id) const = 0;

  // The last whole lines of the task's standard error, or "". `done` runs later.
  virtual void read_stderr(const std::string& alloc_root, const std::string& task,
                           std::function<void(std::string)> done) = 0;

  // Removes what is kept for any other run, and undoes the sharing of mounts for any other plugin.
  virtual void keep_only(const std::set<std::string>& run_ids, const std::set<std::string>& plugin_ids) = 0;
};

}  // namespace berth::client
