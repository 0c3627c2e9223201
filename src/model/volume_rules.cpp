#include "model/volume_rules.hpp"

#include <algorithm>

#include "model/validation/checks.hpp"

namespace berth {
namespace {

constexpr size_t longest_name = 256;
constexpr size_t most_parameter_bytes = size_t{64} << 10;  // They reach a plugin as one variable.
constexpr size_t most_blocks = 64;

bool is_printable(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; });
}

void check_capacity(const validation::Report& report, const HostVolume& volume) {
  report.at_least("capacity", volume.capacity_bytes, 0);
  report.at_least("capacity_min", volume.requested_capacity_min_bytes, 0);
  report.at_least("capacity_max", volume.requested_capacity_max_bytes, 0);
  if (volume.requested_capacity_max_bytes > 0 &&
      volume.requested_capacity_max_bytes < volume.requested_capacity_min_bytes) {
    report.error("", "capacity_max is less than capacity_min");
  }
}

void check_blocks(const validation::Report& report, const HostVolume& volume) {
  if (volume.requested_capabilities.size() > most_blocks || volume.constraints.size() > most_blocks) {
    return report.error("", fmt::format("a volume takes at most {} blocks of each kind", most_blocks));
  }
  for (const VolumeCapability& capability : volume.requested_capabilities) {
    report.one_of("attachment_mode", capability.attachment_mode, {"file-system", "block-device"});
    report.one_of("access_mode", capability.access_mode,
                  {"single-node-reader-only", "single-node-writer", "single-node-single-writer",
                   "single-node-multi-writer"});
  }
  const auto is_distinct = [](const Constraint& rule) { return rule.operand.starts_with("distinct_"); };
  if (std::ranges::any_of(volume.constraints, is_distinct)) {
    return report.error("", "a volume takes no distinct_hosts or distinct_property constraint",
                        "volumes of one name always go to different nodes");
  }
  validation::check_constraints(report, volume.constraints, validation::ConstraintLevel::job_or_group);
}

}  // namespace

std::string volume_plugin_attribute(std::string_view plugin) {
  return fmt::format("plugins.host_volume.{}.version", plugin);
}

Status complete_specification(HostVolume& volume) {
  if (volume.requested_capabilities.empty()) volume.requested_capabilities.emplace_back();
  for (VolumeCapability& capability : volume.requested_capabilities) {
    if (capability.attachment_mode.empty()) capability.attachment_mode = "file-system";
    if (capability.access_mode.empty()) capability.access_mode = "single-node-writer";
  }
  for (Constraint& constraint : volume.constraints) {
    if (constraint.operand.empty()) constraint.operand = "=";
  }

  validation::Collected collected;
  const validation::Report report(collected);
  if (volume.name.empty() || volume.name.size() > longest_name || !is_printable(volume.name)) {
    report.error("", fmt::format("a volume needs a name of 1 to {} printable characters", longest_name));
  }
  if (to_json(volume.parameters).size() > most_parameter_bytes) {
    report.error("", "a volume's parameters are limited to 64 KiB");
  }
  if (!is_printable(volume.host_path)) report.error("", "host_path holds a control character");
  check_capacity(report, volume);
  check_blocks(report, volume);
  return refusal_of(collected.findings);
}

VolumeGrant grant_for(const std::string& label, const VolumeRequest& request, int alloc_index) {
  return {.request = label,
          .name = request.per_alloc ? fmt::format("{}[{}]", request.source, alloc_index) : request.source,
          .writes = !request.read_only,
          .sole_writer = !request.read_only && request.access_mode == "single-node-single-writer"};
}

VolumeCapability capability_for(const VolumeRequest& request) {
  const char* usual_access = request.read_only ? "single-node-reader-only" : "single-node-writer";
  return {request.attachment_mode.empty() ? "file-system" : request.attachment_mode,
          request.access_mode.empty() ? usual_access : request.access_mode};
}

bool satisfies(std::span<const VolumeCapability> offered, const VolumeRequest& request) {
  const VolumeCapability wanted = capability_for(request);
  const bool takes_any = request.read_only && request.access_mode.empty();
  return std::ranges::any_of(offered, [&](const VolumeCapability& one) {
    return one.attachment_mode == wanted.attachment_mode &&
           (takes_any || one.access_mode == wanted.access_mode);
  });
}

}  // namespace berth
