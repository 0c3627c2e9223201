#include "model/csi_volume_rules.hpp"

#include <algorithm>
#include <utility>

#include "base/byte_size.hpp"
#include "model/validation/report.hpp"

namespace berth {
namespace {

using validation::Report;

// CSI's own limits.
constexpr size_t longest_string = 128;
constexpr size_t most_map_bytes = size_t{4} << 10;

// Real providers go past those, with paths in their IDs and certificates in their secrets.
constexpr size_t longest_provider_id = 1024;
constexpr size_t most_provider_map_bytes = size_t{64} << 10;

constexpr size_t most_csi_blocks = 64;

void check_text(const Report& report, std::string_view field, std::string_view text, size_t longest) {
  if (text.size() > longest) report.error(field, fmt::format("{} is limited to {} bytes", field, longest));
  if (std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; })) {
    report.error(field, fmt::format("{} holds a control character", field));
  }
}

void check_map(const Report& report, std::string_view field, const StringMap& entries, size_t most_bytes) {
  size_t bytes = 0;
  for (const auto& [key, value] : entries) {
    bytes += key.size() + value.size();
  }
  if (bytes > most_bytes) {
    report.error(field, fmt::format("the {} block is limited to {} KiB", field, most_bytes >> 10));
  }
  if (entries.contains("")) report.error(field, fmt::format("the {} block has an empty key", field));
}

void check_secrets(const Report& report, const StringMap& secrets) {
  check_map(report, "secrets", secrets, most_provider_map_bytes);
  for (const auto& [key, value] : secrets) {
    if (!validation::is_plain_name(key, "-_.")) {
      // A malformed key is often a value in the wrong place, so it is not repeated.
      report.error("secrets", "the key of a secret takes 1 to 128 letters, digits, '-', '_' and '.'");
    } else if (value == redacted) {
      report.error("secrets", fmt::format("the secret {} is {}", quote(key), redacted), "give its value");
    }
  }
}

void check_names(const Report& report, const CsiVolume& volume) {
  report.require("id", volume.id.text);
  report.require("plugin_id", volume.plugin_id);
  check_text(report, "id", volume.id.text, longest_string);
  if (volume.id.text.find('/') != std::string::npos) report.error("id", "a volume's ID cannot hold a slash");
  if (volume.name.text != volume.id.text) check_text(report, "name", volume.name.text, longest_string);
  check_text(report, "plugin_id", volume.plugin_id, longest_provider_id);
  check_text(report, "external_id", volume.external_id.text, longest_provider_id);
  check_text(report, "clone_id", volume.clone_id.text, longest_provider_id);
  check_text(report, "snapshot_id", volume.snapshot_id, longest_provider_id);
  if (!volume.clone_id.empty() && !volume.snapshot_id.empty()) {
    report.error("", "set clone_id or snapshot_id, not both");
  }
}

void check_capacity(const Report& report, const CsiVolume& volume) {
  report.at_least("capacity_min", volume.requested_capacity_min, 0);
  report.at_least("capacity_max", volume.requested_capacity_max, 0);
  if (volume.requested_capacity_max > 0 && volume.requested_capacity_max < volume.requested_capacity_min) {
    report.error("", "capacity_max is less than capacity_min");
  }
}

void check_capabilities(const Report& report, const List<VolumeCapability>& capabilities) {
  if (capabilities.empty() || capabilities.size() > most_csi_blocks) {
    return report.error("", fmt::format("a CSI volume needs 1 to {} capability blocks", most_csi_blocks),
                        "each takes an access_mode and an attachment_mode");
  }
  for (const VolumeCapability& capability : capabilities) {
    report.one_of("attachment_mode", capability.attachment_mode, {"file-system", "block-device"});
    report.one_of("access_mode", capability.access_mode,
                  {"single-node-reader-only", "single-node-writer", "single-node-single-writer",
                   "single-node-multi-writer", "multi-node-reader-only", "multi-node-single-writer",
                   "multi-node-multi-writer"});
  }
}

void check_mount_options(const Report& report, const CsiMountOptions& options) {
  check_text(report, "fs_type", options.fs_type, longest_string);
  if (join(options.mount_flags, "").size() > most_map_bytes) {
    report.error("mount_flags", "mount_flags are limited to 4 KiB in all");
  }
  if (std::ranges::count(options.mount_flags, redacted) > 0) {
    report.error("mount_flags", fmt::format("mount_flags holds {}", redacted), "give the flags themselves");
  }
}

void check_topologies(const Report& report, const CsiTopologyRequest& request) {
  if (request.required.size() > most_csi_blocks || request.preferred.size() > most_csi_blocks) {
    return report.error("", fmt::format("topology_request takes at most {} of each kind", most_csi_blocks));
  }
  for (const List<CsiTopology>* topologies : {&request.required, &request.preferred}) {
    for (const CsiTopology& topology : *topologies) {
      if (topology.segments.empty()) report.error("", "a topology needs at least one segment");
      check_map(report, "segments", topology.segments, most_map_bytes);
    }
  }
  const auto is_required = [&](const CsiTopology& preferred) {
    return std::ranges::any_of(request.required, [&](const CsiTopology& required) {
      return lies_within(preferred, required) && lies_within(required, preferred);
    });
  };
  if (!request.required.empty() && !std::ranges::all_of(request.preferred, is_required)) {
    report.error("", "each preferred topology must also be among the required ones");
  }
}

Status verdict_on(const validation::Collected& collected) {
  const std::vector<std::string> errors = messages_of(collected.findings, Severity::error);
  if (errors.empty()) return {};
  return invalid("{}", join(errors, "\n"));
}

Result<int64_t> size_in(std::string_view field, const std::string& text) {
  const std::optional<int64_t> size = text.empty() ? 0 : parse_bytes(text);
  if (!size) return invalid(R"({}: expected a size such as "500MB" or "2GiB", got {})", field, quote(text));
  return *size;
}

}  // namespace

CsiVolume specification_of(const CsiVolume& volume) {
  return {.id = volume.id,
          .namespace_ = volume.namespace_,
          .name = volume.name,
          .external_id = volume.external_id,
          .plugin_id = volume.plugin_id,
          .requested_capacity_min = volume.requested_capacity_min,
          .requested_capacity_max = volume.requested_capacity_max,
          .requested_capabilities = volume.requested_capabilities,
          .mount_options = volume.mount_options,
          .requested_topologies = volume.requested_topologies,
          .clone_id = volume.clone_id,
          .snapshot_id = volume.snapshot_id,
          .secrets = volume.secrets,
          .parameters = volume.parameters,
          .context = volume.context};
}

CsiVolume for_display(CsiVolume volume) {
  volume.secrets = {};
  if (volume.mount_options && !volume.mount_options->mount_flags.empty()) {
    volume.mount_options->mount_flags = {std::string(redacted)};
  }
  return volume;
}

Status check_specification(const CsiVolume& volume) {
  validation::Collected collected;
  const Report report(collected);
  check_names(report, volume);
  check_capacity(report, volume);
  check_capabilities(report, volume.requested_capabilities);
  if (volume.mount_options) check_mount_options(report, *volume.mount_options);
  if (volume.requested_topologies) check_topologies(report, *volume.requested_topologies);
  check_secrets(report, volume.secrets);
  check_map(report, "parameters", volume.parameters, most_map_bytes);
  check_map(report, "context", volume.context, most_provider_map_bytes);
  return verdict_on(collected);
}

Status check_snapshot_request(const std::string& name, const StringMap& parameters,
                              const StringMap& secrets) {
  validation::Collected collected;
  const Report report(collected);
  check_text(report, "a snapshot's name", name, longest_string);
  check_map(report, "parameters", parameters, most_map_bytes);
  check_secrets(report, secrets);
  return verdict_on(collected);
}

Result<CsiVolume> specification_for(const VolumeRequest& request, VolumeId id) {
  const VolumeCreation& creation = *request.create;
  const Result<int64_t> least = size_in("capacity_min", creation.capacity_min);
  const Result<int64_t> most = size_in("capacity_max", creation.capacity_max);
  if (!least || !most) return least ? most.error() : least.error();
  return CsiVolume{.id = std::move(id),
                   .plugin_id = creation.plugin_id,
                   .requested_capacity_min = *least,
                   .requested_capacity_max = *most,
                   .requested_capabilities = {{request.attachment_mode, request.access_mode}},
                   .mount_options = request.mount_options,
                   .snapshot_id = creation.snapshot_id,
                   .parameters = creation.parameters};
}

bool lies_within(const CsiTopology& place, const CsiTopology& wanted) {
  return std::ranges::all_of(wanted.segments, [&](const auto& segment) {
    return std::ranges::any_of(place.segments, [&](const auto& own) {
      return equal_ignoring_case(own.first, segment.first) && own.second == segment.second;
    });
  });
}

StringMap merged(const StringMap& base, StringMap overrides) {
  overrides.insert(base.begin(), base.end());
  return overrides;
}

}  // namespace berth
