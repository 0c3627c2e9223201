#include "host/machine.hpp"

#include <array>
#include <bit>
#include <memory>

#include <fcntl.h>
#include <ifaddrs.h>
#include <linux/magic.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "base/text.hpp"
#include "host/mount_table.hpp"
#include "model/number_ranges.hpp"
#include "runtime/descriptor.hpp"

namespace berth::host {
namespace {

std::string read_start(const std::string& path, size_t limit) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> buffer{};
  while (file && text.size() < limit) {
    const ssize_t count = ::read(file.get(), buffer.data(), buffer.size());
    if (count <= 0) break;
    text.append(buffer.data(), count);
  }
  return text;
}

std::vector<std::vector<std::string>> read_table(const std::string& path) {
  constexpr size_t max_table_bytes = size_t{4} << 20;
  const std::string text = replace_all(read_start(path, max_table_bytes), "\t", " ");
  std::vector<std::vector<std::string>> rows;
  for (const std::string_view line : split(text, '\n')) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const std::string_view cell : split(line, ' ')) {
      if (!cell.empty()) row.emplace_back(cell);
    }
  }
  return rows;
}

// From the first line of the form "key: value" or KEY="value".
std::string value_in(std::string_view text, std::string_view key, char separator) {
  for (const std::string_view line : split(text, '\n')) {
    const size_t at = line.find(separator);
    if (at != std::string_view::npos && trim(line.substr(0, at)) == key) {
      return replace_all(trim(line.substr(at + 1)), "\"", "");
    }
  }
  return "";
}

utsname kernel_names() {
  utsname names{};
  ::uname(&names);
  return names;
}

void inspect_system(Machine& machine) {
  const utsname names = kernel_names();
  machine.hostname = names.nodename;
  machine.kernel_name = to_lower(names.sysname);
  machine.kernel_version = names.release;
  machine.kernel_arch = names.machine;

  std::string release = read_fact("/etc/os-release");
  if (release.empty()) release = read_fact("/usr/lib/os-release");
  machine.os_name = value_in(release, "ID", '=');
  // Debian's point release is not in os-release.
  if (machine.os_name == "debian") machine.os_version = read_fact("/etc/debian_version");
  if (machine.os_version.empty()) machine.os_version = value_in(release, "VERSION_ID", '=');

  struct statfs cgroups{};
  if (::statfs("/sys/fs/cgroup", &cgroups) == 0 && cgroups.f_type != SYSFS_MAGIC) {
    machine.cgroups_version = cgroups.f_type == CGROUP2_SUPER_MAGIC ? 2 : 1;
  }
  struct sysinfo memory{};
  if (::sysinfo(&memory) == 0) machine.memory_bytes = static_cast<int64_t>(memory.totalram * memory.mem_unit);
}

int64_t core_mhz(std::string_view cpuinfo) {
  for (const std::string name : {"base_frequency", "cpuinfo_max_freq"}) {
    const auto khz = parse_integer(read_fact("/sys/devices/system/cpu/cpu0/cpufreq/" + name));
    if (khz && *khz > 0) return *khz / 1000;
  }
  return static_cast<int64_t>(parse_number(value_in(cpuinfo, "cpu MHz", ':')).value_or(0));
}

void inspect_processors(Machine& machine) {
  const std::string cpuinfo = read_fact("/proc/cpuinfo");
  machine.cpu_model = value_in(cpuinfo, "model name", ':');
  machine.core_mhz = core_mhz(cpuinfo);

  auto online = parse_number_ranges(read_fact("/sys/devices/system/cpu/online"));
  if (!online || online->empty()) online = std::vector{NumberRange{0, ::get_nprocs() - 1}};
  cpu_set_t allowed;
  const bool restricted = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  for (const NumberRange& range : *online) {
    for (int core = range.first; core <= range.last; ++core) {
      machine.cores.push_back(core);
      if (!restricted || CPU_ISSET(core, &allowed)) machine.allowed_cores.push_back(core);
    }
  }
}

void inspect_volume(Machine& machine, const std::string& directory) {
  struct statfs volume{};
  struct stat status{};
  if (::statfs(directory.c_str(), &volume) != 0 || ::stat(directory.c_str(), &status) != 0) return;
  machine.volume_bytes = static_cast<int64_t>(volume.f_blocks * volume.f_frsize);
  const std::string device = fmt::format("{}:{}", major(status.st_dev), minor(status.st_dev));
  const Result<std::vector<MountEntry>> table = read_mount_table();
  if (!table) return;
  for (const MountEntry& mount : *table) {
    if (mount.device == device) machine.volume = mount.source;
  }
}

// The kernel lists the route with the best metric first.
std::string default_route_interface() {
  for (const std::vector<std::string>& route : read_table("/proc/net/route")) {
    if (route.size() > 7 && route[1] == "00000000" && route[7] == "00000000") return route[0];
  }
  for (const std::vector<std::string>& route : read_table("/proc/net/ipv6_route")) {
    if (route.size() > 9 && route[1] == "00" && route[9] != "lo") return route[9];
  }
  return "";
}

netaddr::Bits bits_of(const sockaddr* address) {
  if (address->sa_family == AF_INET)
    return ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr);
  netaddr::Bits bits = 0;
  for (const uint8_t byte : reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr.s6_addr) {
    bits = (bits << 8) | byte;
  }
  return bits;
}

std::vector<std::string> flag_names(unsigned flags) {
  constexpr auto known = std::to_array<std::pair<unsigned, const char*>>({{IFF_UP, "up"},
                                                                          {IFF_BROADCAST, "broadcast"},
                                                                          {IFF_LOOPBACK, "loopback"},
                                                                          {IFF_POINTOPOINT, "pointtopoint"},
                                                                          {IFF_MULTICAST, "multicast"},
                                                                          {IFF_RUNNING, "running"}});
  std::vector<std::string> names;
  for (const auto& [bit, name] : known) {
    if ((flags & bit) != 0) names.emplace_back(name);
  }
  return names;
}

}  // namespace

Machine inspect_machine(const std::string& alloc_dir) {
  Machine machine{.interfaces = list_interfaces()};
  inspect_system(machine);
  inspect_processors(machine);
  inspect_volume(machine, alloc_dir);
  for (const netaddr::Interface& interface : machine.interfaces) {
    const auto mbits = parse_integer(read_fact(fmt::format("/sys/class/net/{}/speed", interface.name)));
    if (mbits && *mbits > 0) machine.link_mbits[interface.name] = static_cast<int>(*mbits);
  }
  return machine;
}

netaddr::Interfaces list_interfaces() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  const std::string routed = default_route_interface();
  netaddr::Interfaces interfaces;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if ((family != AF_INET && family != AF_INET6) || entry->ifa_netmask == nullptr) continue;
    const netaddr::Bits mask = bits_of(entry->ifa_netmask);
    const int prefix =
        std::popcount(static_cast<uint64_t>(mask)) + std::popcount(static_cast<uint64_t>(mask >> 64));
    // An address with the label "eth0:1" is eth0's.
    const std::string name(split(entry->ifa_name, ':').front());
    interfaces.push_back({.name = name,
                          .network = {bits_of(entry->ifa_addr), prefix, family == AF_INET6},
                          .flags = flag_names(entry->ifa_flags),
                          .default_route = name == routed});
  }
  return interfaces;
}

std::string host_name() {
  return kernel_names().nodename;
}

std::string boot_id() {
  return read_fact("/proc/sys/kernel/random/boot_id");
}

std::string read_fact(const std::string& path) {
  constexpr size_t max_fact_bytes = 4096;
  return std::string(trim(read_start(path, max_fact_bytes)));
}

}  // namespace berth::host
