#pragma once

#include <string>
#include <vector>

#include "base/fields.hpp"
#include "base/result.hpp"
#include "base/values.hpp"
#include "drivers/launch.hpp"

namespace berth::drivers {

// The options of `plugin "qemu"`. An empty allowlist allows all.
struct QemuOptions {
  bool enabled = true;
  std::vector<std::string> image_paths;
  std::vector<std::string> args_allowlist;
  std::vector<std::string> emulators_allowlist;
};

// A qemu task's `config` block.
struct QemuConfig {
  std::string image_path;
  std::string emulator = "x86_64";
  std::string machine_type = "pc";
  std::string drive_interface = "ide";
  std::string accelerator = "tcg";
  bool graceful_shutdown = false;
  bool guest_agent = false;
  std::vector<std::string> args;
  StringMap port_map;
};
BOOST_DESCRIBE_STRUCT(QemuConfig, (),
                      (image_path, emulator, machine_type, drive_interface, accelerator, graceful_shutdown,
                       guest_agent, args, port_map))

// In the task's directory.
inline constexpr const char* qemu_monitor_socket = "qm.sock";

// The emulator's name and then its arguments, to be run in the task's directory.
Result<std::vector<std::string>> qemu_command(const QemuConfig& config, const QemuOptions& options,
                                              const Launch& launch);

}  // namespace berth::drivers
