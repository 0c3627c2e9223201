#include <array>
#include <string>
#include <utility>

#include "jobspec/volume_file.hpp"
#include "model/csi_volume_rules.hpp"
#include "model/validation/report.hpp"

namespace berth::jobspec {
namespace {

// HCL1 takes what follows "${" as it stands, escapes and all, so the brace is itself escaped.
std::string literal(std::string_view text) {
  return replace_all(to_json(text), "${", "$\\u007b");
}

std::string line(std::string_view key, std::string_view value) {
  const bool is_bare = validation::is_plain_name(key, "_") && (key.front() < '0' || key.front() > '9');
  return fmt::format("{} = {}\n", is_bare ? std::string(key) : literal(key), literal(value));
}

std::string line_if_set(std::string_view key, std::string_view value) {
  return value.empty() ? "" : line(key, value);
}

// Nothing if the body is empty.
std::string block(std::string_view type, std::string_view body) {
  if (body.empty()) return "";
  body.remove_suffix(1);
  return fmt::format("{} {{\n  {}\n}}\n", type, replace_all(body, "\n", "\n  "));
}

std::string map_block(std::string_view type, const StringMap& entries) {
  std::string body;
  for (const auto& [key, value] : entries) {
    body += line(key, value);
  }
  return block(type, body);
}

// In the largest unit that loses nothing.
std::string exact_size(int64_t bytes) {
  if (bytes == 0) return "";
  constexpr auto units = std::to_array<std::pair<int64_t, std::string_view>>({{int64_t{1} << 40, "TiB"},
                                                                              {1 << 30, "GiB"},
                                                                              {1'000'000'000, "GB"},
                                                                              {1 << 20, "MiB"},
                                                                              {1'000'000, "MB"},
                                                                              {1 << 10, "KiB"}});
  for (const auto& [size, unit] : units) {
    if (bytes % size == 0) return fmt::format("{}{}", bytes / size, unit);
  }
  return fmt::format("{}B", bytes);
}

std::string mount_block(const CsiMountOptions& options) {
  const std::string flags =
      options.mount_flags.empty() ? "" : fmt::format("mount_flags = [{}]\n", literal(redacted));
  return block("mount_options", line_if_set("fs_type", options.fs_type) + flags);
}

std::string topology_block(std::string_view kind, const List<CsiTopology>& topologies) {
  std::string body;
  for (const CsiTopology& topology : topologies) {
    body += block("topology", map_block("segments", topology.segments));
  }
  return block(kind, body);
}

}  // namespace

std::string to_hcl(const CsiVolume& volume) {
  std::vector<std::string> parts = {
      line("type", "csi") + line("id", volume.id.text) + line_if_set("namespace", volume.namespace_) +
          line_if_set("name", volume.name.text) + line_if_set("external_id", volume.external_id.text) +
          line("plugin_id", volume.plugin_id) + line_if_set("clone_id", volume.clone_id.text) +
          line_if_set("snapshot_id", volume.snapshot_id),
      line_if_set("capacity_min", exact_size(volume.requested_capacity_min)) +
          line_if_set("capacity_max", exact_size(volume.requested_capacity_max))};
  for (const VolumeCapability& capability : volume.requested_capabilities) {
    parts.push_back(block("capability", line("access_mode", capability.access_mode) +
                                            line("attachment_mode", capability.attachment_mode)));
  }
  if (volume.mount_options) parts.push_back(mount_block(*volume.mount_options));
  if (const auto& request = volume.requested_topologies) {
    parts.push_back(block("topology_request", topology_block("required", request->required) +
                                                  topology_block("preferred", request->preferred)));
  }
  parts.push_back(map_block("parameters", volume.parameters));
  parts.push_back(map_block("context", volume.context));
  std::erase(parts, "");
  return join(parts, "\n");
}

}  // namespace berth::jobspec
