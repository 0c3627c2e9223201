#include "drivers/qemu_command.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <utility>

#include "base/text.hpp"

namespace berth::drivers {
namespace {

using Words = std::vector<std::string>;

constexpr int64_t min_memory_mb = 128;
constexpr int64_t max_port = 65'535;
constexpr auto drive_interfaces =
    std::to_array<std::string_view>({"ide", "scsi", "sd", "mtd", "floppy", "pflash", "virtio", "none"});

// Anything else could add options to the one that it is part of.
Status check_word(std::string_view field, const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == ':';
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return {};
  return invalid("config.{} must be one plain word, not {}", field, quote(word));
}

bool allows(const Words& allowlist, std::string_view word) {
  return allowlist.empty() || std::ranges::count(allowlist, word) > 0;
}

Status check(const QemuConfig& config, const QemuOptions& options, const Limits& limits) {
  for (const Status& status :
       {check_word("emulator", config.emulator), check_word("machine_type", config.machine_type),
        check_word("accelerator", config.accelerator)}) {
    if (!status) return status;
  }
  if (std::ranges::count(drive_interfaces, config.drive_interface) == 0) {
    return invalid("config.drive_interface must be one of {}, not {}", join(drive_interfaces, ", "),
                   quote(config.drive_interface));
  }
  if (!allows(options.emulators_allowlist, config.emulator)) {
    return invalid("this node's emulators_allowlist does not allow {}", quote(config.emulator));
  }
  for (const std::string& arg : config.args) {
    if (trim(arg).starts_with('-') && !allows(options.args_allowlist, arg)) {
      return invalid("this node's args_allowlist does not allow {}", quote(arg));
    }
  }
  if (limits.memory_mb < min_memory_mb) {
    return invalid("a virtual machine needs resources.memory of at least {}, not {}", min_memory_mb,
                   limits.memory_mb);
  }
  return {};
}

// Where the emulator is to listen. In a network of its own, the host's port is already mapped to `to`.
std::optional<int> listening_port(const Network& network, const std::string& label) {
  for (const List<PortMapping>* ports : {&network.task_ports, &network.group_ports}) {
    const auto port = std::ranges::find(*ports, label, &PortMapping::label);
    if (port != ports->end()) return !network.namespace_path.empty() && port->to > 0 ? port->to : port->value;
  }
  return std::nullopt;
}

Result<std::string> user_network(const StringMap& port_map, const Network& network) {
  std::string option = "user,id=user.0";
  for (const auto& [label, written] : port_map) {
    const std::optional<int> outer = listening_port(network, label);
    if (!outer) return invalid("config.port_map: the group's network has no port {}", quote(label));
    const int64_t inner = parse_integer(written).value_or(0);
    if (inner < 1 || inner > max_port)
      return invalid("config.port_map: {} is not a port number", quote(written));
    option += fmt::format(",hostfwd=tcp::{0}-:{1},hostfwd=udp::{0}-:{1}", *outer, inner);
  }
  return option;
}

std::string escaped(std::string_view value) {
  return replace_all(value, ",", ",,");
}

}  // namespace

Result<Words> qemu_command(const QemuConfig& config, const QemuOptions& options, const Launch& launch) {
  if (const Status sound = check(config, options, launch.limits); !sound) return sound.error();
  Words words{"qemu-system-" + config.emulator, "-nographic"};
  const auto add = [&](std::string flag, std::string value) {
    words.push_back(std::move(flag));
    words.push_back(std::move(value));
  };
  add("-name", escaped(config.image_path.substr(config.image_path.rfind('/') + 1)));
  add("-machine", fmt::format("type={},accel={}", config.machine_type, config.accelerator));
  add("-m", fmt::format("{}M", launch.limits.memory_mb));
  add("-drive", fmt::format("file={},if={},id=image0", escaped(config.image_path), config.drive_interface));
  if (config.accelerator == "kvm") add("-cpu", "host");
  if (!launch.limits.cores.empty()) add("-smp", std::to_string(launch.limits.cores.size()));
  // The sockets' paths are relative, since a long one would not fit in an address.
  if (config.graceful_shutdown)
    add("-monitor", fmt::format("unix:{},server=on,wait=off", qemu_monitor_socket));
  if (config.guest_agent) {
    add("-chardev", "socket,path=qa.sock,server=on,wait=off,id=qga0");
    add("-device", "virtio-serial");
    add("-device", "virtserialport,chardev=qga0,name=org.qemu.guest_agent.0");
  }
  words.insert(words.end(), config.args.begin(), config.args.end());
  if (!config.port_map.empty()) {
    const Result<std::string> network = user_network(config.port_map, launch.network);
    if (!network) return network.error();
    add("-netdev", *network);
    add("-device", "virtio-net,netdev=user.0");
  }
  return words;
}

}  // namespace berth::drivers
