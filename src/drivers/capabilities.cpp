#include "drivers/capabilities.hpp"

#include <algorithm>
#include <array>

#include <linux/capability.h>

#include "base/suggest.hpp"
#include "base/text.hpp"

namespace berth::drivers {
namespace {

// In the order of their numbers.
// clang-format off
constexpr auto known = std::to_array<std::string_view>({
    "chown", "dac_override", "dac_read_search", "fowner", "fsetid", "kill", "setgid", "setuid", "setpcap",
    "linux_immutable", "net_bind_service", "net_broadcast", "net_admin", "net_raw", "ipc_lock", "ipc_owner",
    "sys_module", "sys_rawio", "sys_chroot", "sys_ptrace", "sys_pacct", "sys_admin", "sys_boot", "sys_nice",
    "sys_resource", "sys_time", "sys_tty_config", "mknod", "lease", "audit_write", "audit_control", "setfcap",
    "mac_override", "mac_admin", "syslog", "wake_alarm", "block_suspend", "audit_read", "perfmon", "bpf",
    "checkpoint_restore"});
// clang-format on
static_assert(known[CAP_SYS_ADMIN] == "sys_admin" && known[CAP_CHECKPOINT_RESTORE] == "checkpoint_restore");

constexpr Capabilities only(size_t number) {
  return Capabilities{1} << number;
}

constexpr Capabilities every_capability = only(known.size()) - 1;

std::string names_of(Capabilities set) {
  std::vector<std::string_view> names;
  for (size_t number = 0; number < known.size(); ++number) {
    if ((set & only(number)) != 0) names.push_back(known[number]);
  }
  return join(names, ", ");
}

}  // namespace

Result<Capabilities> parse_capabilities(std::string_view field, const std::vector<std::string>& names) {
  Capabilities set = 0;
  for (const std::string& written : names) {
    std::string name = to_lower(trim(written));
    if (name.starts_with("cap_")) name.erase(0, 4);
    const auto* const found = std::ranges::find(known, name);
    if (found == known.end() && name != "all") {
      const std::string hint = did_you_mean(name, known);
      return invalid("{}: {} is not a Linux capability{}{}", field, quote(written), hint.empty() ? "" : "; ",
                     hint);
    }
    set |= found == known.end() ? every_capability : only(static_cast<size_t>(found - known.begin()));
  }
  return set;
}

Capabilities default_capabilities() {
  return only(CAP_AUDIT_WRITE) | only(CAP_CHOWN) | only(CAP_DAC_OVERRIDE) | only(CAP_FOWNER) |
         only(CAP_FSETID) | only(CAP_KILL) | only(CAP_MKNOD) | only(CAP_NET_BIND_SERVICE) |
         only(CAP_SETFCAP) | only(CAP_SETGID) | only(CAP_SETPCAP) | only(CAP_SETUID) | only(CAP_SYS_CHROOT);
}

Result<CapabilityGrant> grant_capabilities(Capabilities allowed, const std::vector<std::string>& cap_add,
                                           const std::vector<std::string>& cap_drop, bool is_root) {
  const Result<Capabilities> added = parse_capabilities("config.cap_add", cap_add);
  if (!added) return added.error();
  const Result<Capabilities> dropped = parse_capabilities("config.cap_drop", cap_drop);
  if (!dropped) return dropped.error();

  // What is named wins over "all" in the other list.
  const Capabilities asked = *added == every_capability ? *added & ~*dropped : *added;
  if (const Capabilities forbidden = asked & ~allowed; forbidden != 0) {
    return invalid("config.cap_add asks for {}, which this node's allow_caps does not allow",
                   names_of(forbidden));
  }
  const Capabilities bound = (default_capabilities() & allowed & ~*dropped) | asked;
  return CapabilityGrant{.bound = bound,
                         .held = is_root ? bound : asked | (bound & only(CAP_NET_BIND_SERVICE))};
}

}  // namespace berth::drivers
