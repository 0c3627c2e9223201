#include "host/fingerprint.hpp"

#include <algorithm>
#include <map>

#include "base/log.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "model/number_ranges.hpp"
#include "model/signals.hpp"

namespace berth::host {
namespace {

constexpr int64_t mebibyte = int64_t{1} << 20;
// Many ARM machines do not tell their speed.
constexpr int64_t assumed_core_mhz = 1000;

void set(Node& node, const char* name, std::string value) {
  if (!value.empty()) node.attributes[name] = std::move(value);
}

void set(Node& node, const char* name, int64_t value) {
  node.attributes[name] = std::to_string(value);
}

// Jobs know architectures by Go's names.
Status fingerprint_arch(const Machine& machine, const FingerprintOptions& /*options*/, Node& node) {
  static const std::map<std::string, std::string> names = {
      {"x86_64", "amd64"}, {"aarch64", "arm64"}, {"i386", "386"},   {"i686", "386"},
      {"armv6l", "arm"},   {"armv7l", "arm"},    {"armv8l", "arm"}, {"loongarch64", "loong64"}};
  const auto name = names.find(machine.kernel_arch);
  set(node, "cpu.arch", name != names.end() ? name->second : machine.kernel_arch);
  return {};
}

Result<std::vector<int>> cores_in(std::string_view text, const std::vector<int>& cores) {
  const Result<std::vector<NumberRange>> ranges = parse_number_ranges(text);
  if (!ranges) return ranges.error();
  std::vector<int> chosen;
  std::ranges::copy_if(cores, std::back_inserter(chosen), [&](int core) {
    return std::ranges::any_of(*ranges, [&](const NumberRange& range) { return range.contains(core); });
  });
  return chosen;
}

int64_t detected_compute(const Machine& machine) {
  if (machine.core_mhz > 0) return machine.core_mhz * std::ssize(machine.cores);
  log::warn("the processor's speed is unknown, so each core counts as {} MHz; set client.cpu_total_compute",
            assumed_core_mhz);
  return assumed_core_mhz * std::ssize(machine.cores);
}

Status fingerprint_cpu(const Machine& machine, const FingerprintOptions& options, Node& node) {
  const Result<std::vector<int>> reserved = cores_in(options.reserved_cores, machine.cores);
  if (!reserved) return reserved.error();
  Result<std::vector<int>> reservable = options.reservable_cores.empty()
                                            ? machine.allowed_cores
                                            : cores_in(options.reservable_cores, machine.cores);
  if (!reservable) return reservable.error();
  std::erase_if(*reservable, [&](int core) { return std::ranges::find(*reserved, core) != reserved->end(); });

  const int64_t count = std::ssize(machine.cores);
  const int64_t total = options.total_compute > 0 ? options.total_compute : detected_compute(machine);
  const int64_t withheld =
      options.reserved_compute + (total * std::ssize(*reserved) / std::max<int64_t>(count, 1));
  node.node_resources.cpu = {total, static_cast<int>(count), *reservable};
  node.reserved_resources.cpu = {withheld, *reserved};

  set(node, "cpu.modelname", machine.cpu_model);
  if (machine.core_mhz > 0) set(node, "cpu.frequency", machine.core_mhz);
  set(node, "cpu.numcores", count);
  set(node, "cpu.reservablecores", std::ssize(*reservable));
  set(node, "cpu.totalcompute", total);
  // Nomad shows an operator's own total here too, whatever is reserved.
  set(node, "cpu.usablecompute", options.total_compute > 0 ? total : std::max<int64_t>(total - withheld, 0));
  return {};
}

Status fingerprint_memory(const Machine& machine, const FingerprintOptions& options, Node& node) {
  const int64_t bytes = options.memory_mb > 0 ? options.memory_mb * mebibyte : machine.memory_bytes;
  node.node_resources.memory.memory_mb = bytes / mebibyte;
  set(node, "memory.totalbytes", bytes);
  return {};
}

Status fingerprint_storage(const Machine& machine, const FingerprintOptions& options, Node& node) {
  const int64_t bytes = options.disk_mb > 0 ? options.disk_mb * mebibyte : machine.volume_bytes;
  node.node_resources.disk.disk_mb = bytes / mebibyte;
  set(node, "unique.storage.bytestotal", bytes);
  set(node, "unique.storage.volume", machine.volume);
  return {};
}

Status fingerprint_host(const Machine& machine, const FingerprintOptions& /*options*/, Node& node) {
  set(node, "kernel.name", machine.kernel_name);
  set(node, "kernel.version", machine.kernel_version);
  set(node, "kernel.arch", machine.kernel_arch);
  set(node, "os.name", machine.os_name);
  set(node, "os.version", machine.os_version);
  set(node, "unique.hostname", machine.hostname);
  return {};
}

Status fingerprint_cgroup(const Machine& machine, const FingerprintOptions& /*options*/, Node& node) {
  if (machine.cgroups_version > 0) set(node, "os.cgroups.version", machine.cgroups_version);
  return {};
}

Status fingerprint_signals(const Machine& /*machine*/, const FingerprintOptions& /*options*/, Node& node) {
  set(node, "os.signals", join(signal_names(), ","));
  return {};
}

Status fingerprint_agent(const Machine& /*machine*/, const FingerprintOptions& /*options*/, Node& node) {
  set(node, "nomad.version", std::string(compatible_nomad_version));
  // A job that was read from Nomad's API has a constraint on this.
  set(node, "nomad.service_discovery", "true");
  set(node, "berth.version", std::string(berth_version()));
  set(node, "unique.advertise.address", node.http_addr);
  return {};
}

struct Fingerprint {
  std::string_view name;  // Nomad's, for its allow and deny lists.
  Status (*run)(const Machine&, const FingerprintOptions&, Node&);
};

constexpr Fingerprint fingerprints[] = {
    {"arch", fingerprint_arch},   {"cgroup", fingerprint_cgroup},  {"cpu", fingerprint_cpu},
    {"host", fingerprint_host},   {"memory", fingerprint_memory},  {"network", fingerprint_network},
    {"nomad", fingerprint_agent}, {"signal", fingerprint_signals}, {"storage", fingerprint_storage}};

}  // namespace

bool NameFilter::permits(std::string_view name) const {
  const auto lists = [&](const auto& names) { return std::ranges::find(names, name) != names.end(); };
  return !lists(denied) && (allowed.empty() || lists(allowed));
}

Status fingerprint(const Machine& machine, const FingerprintOptions& options, Node& node) {
  for (const auto& [name, run] : fingerprints) {
    if (!options.filter.permits(name)) continue;
    if (Status status = run(machine, options, node); !status) return status;
  }
  return {};
}

}  // namespace berth::host
