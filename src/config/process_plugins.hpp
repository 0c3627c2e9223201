#pragma once

#include <optional>
#include <string>

#include "base/fields.hpp"
#include "config/setting_types.hpp"

namespace berth::config {

// The `config` block of `plugin "exec"` and of `plugin "java"`.
struct ExecConfig {
  std::string default_pid_mode;
  std::string default_ipc_mode;
  bool no_pivot_root = false;
  std::optional<Strings> allow_caps;
  std::string denied_host_uids;
  std::string denied_host_gids;
};
BOOST_DESCRIBE_STRUCT(ExecConfig, (),
                      (default_pid_mode, default_ipc_mode, no_pivot_root, allow_caps, denied_host_uids,
                       denied_host_gids))

// The `config` block of `plugin "qemu"`.
struct QemuConfig {
  Strings image_paths;
  Strings args_allowlist;
  Strings emulators_allowlist;
};
BOOST_DESCRIBE_STRUCT(QemuConfig, (), (image_paths, args_allowlist, emulators_allowlist))

}  // namespace berth::config
