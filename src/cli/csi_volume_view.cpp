#include "cli/csi_volume_view.hpp"

#include <algorithm>

#include "cli/alloc_view.hpp"

namespace berth::cli {
namespace {

void add_if_set(Pairs& facts, std::string key, std::string value) {
  if (!value.empty()) facts.emplace_back(std::move(key), std::move(value));
}

void add_setback(Pairs& facts, const Setback& setback, const View& view) {
  add_if_set(facts, "Last Error", setback.error);
  if (setback.failures > 0) facts.emplace_back("Failures", std::to_string(setback.failures));
  if (setback.next_retry) facts.emplace_back("Next Retry", view.when(*setback.next_retry));
}

std::string state_of(const CsiVolume& volume) {
  return volume.intent == VolumeIntent::none ? "ready" : to_string(volume.intent);
}

std::string size_or_unknown(int64_t bytes) {
  return bytes > 0 ? format_bytes(bytes) : "unknown";
}

std::string node_of(const auto& user, const View& view) {
  return fmt::format("{} ({})", user.node_name, view.id(user.node_id));
}

std::string usage_text(const VolumeUsage& usage) {
  std::string text = fmt::format("{} of {}", format_bytes(usage.used_bytes), format_bytes(usage.total_bytes));
  if (usage.total_inodes > 0) text += fmt::format(", {} of {} inodes", usage.used_inodes, usage.total_inodes);
  return text;
}

std::string step_of(const CsiClaim& claim) {
  if (claim.mount.step == MountStep::none) return to_string(claim.step);
  return fmt::format("{}, {}", to_string(claim.step), to_string(claim.mount.step));
}

const std::string& wait_of(const CsiClaim& claim) {
  return claim.waits_for.empty() ? claim.mount.waits_for : claim.waits_for;
}

Section attachment_section(const CsiAttachment& attachment, std::span<const CsiClaim> claims,
                           const View& view) {
  std::vector<std::string> holders;
  for (const CsiClaim& claim : claims) {
    if (claim.attachment_id == attachment.id && holds_disk(claim)) holders.push_back(view.id(claim.alloc_id));
  }
  Pairs facts = {{"Step", to_string(attachment.step)},
                 {"Held By", join(holders, ", ")},
                 {"Provider's Node ID", attachment.external_node_id},
                 {"Changed", view.when(attachment.modify_time)}};
  add_if_set(facts, "Waits For", attachment.waits_for);
  add_setback(facts, attachment.setback, view);
  return {"Attachment to node " + node_of(attachment, view), key_values(facts)};
}

Section claim_section(const CsiClaim& claim, const CsiVolume& volume, const View& view) {
  Pairs facts = {
      {"Step", step_of(claim)},
      {"Job", claim.job_id},
      {"Node", node_of(claim, view)},
      {"Access", fmt::format("{}, {}", claim.capability.access_mode, claim.read_only ? "reads" : "writes")}};
  if (claim.volume_id != volume.id || claim.namespace_ != volume.namespace_) {
    facts.emplace_back("Through Volume",
                       fmt::format("{} in namespace {}", claim.volume_id.text, claim.namespace_));
  }
  add_if_set(facts, "Waits For", wait_of(claim));
  add_setback(facts, claim.mount.setback, view);
  if (claim.waits_for.find(claim.failover) == std::string::npos)
    facts.emplace_back("If Its Node Is Silent", claim.failover);
  add_if_set(facts, "Ailment", claim.mount.ailment);
  if (claim.mount.usage) facts.emplace_back("Usage", usage_text(*claim.mount.usage));
  return {"Claim of allocation " + view.id(claim.alloc_id), key_values(facts)};
}

Section capabilities(const CsiVolume& volume) {
  std::vector<Row> rows = {{"Access Mode", "Attachment Mode"}};
  for (const VolumeCapability& capability : volume.requested_capabilities) {
    rows.push_back({capability.access_mode, capability.attachment_mode});
  }
  return {"Capabilities", table(rows)};
}

Section topologies(const CsiVolume& volume) {
  std::vector<std::string> lines;
  for (const CsiTopology& topology : volume.topologies) {
    std::vector<std::string> segments;
    for (const auto& [key, value] : topology.segments) {
      segments.push_back(single_line(fmt::format("{}={}", key, value)));
    }
    lines.push_back(join(segments, ", "));
  }
  return {"Topologies", join(lines, "\n")};
}

// The step, and what if anything is in its way.
Row progress_of(const RequestedVolume& requested, const std::string& alloc_id) {
  if (!requested.found) return {"", requested.found.error().message};
  const List<CsiClaim>& claims = requested.found->users.claims;
  const auto claim = std::ranges::find_if(claims, [&](const CsiClaim& one) {
    return one.alloc_id == alloc_id && one.request == requested.label;
  });
  if (claim == claims.end()) return {"not claimed", ""};
  std::vector<std::string> notes = {wait_of(*claim), claim->mount.setback.error, claim->mount.ailment};
  std::erase(notes, "");
  return {step_of(*claim), join(notes, "; ")};
}

}  // namespace

void read_custom_json(JsonNode node, CsiVolumeRow& row) {
  read_json(node, row.volume);
  read_json(node, row.standing);
  read_json(node, row.users);
}

std::string csi_volume_table(std::span<const CsiVolumeRow> rows, const View& /*view*/) {
  std::vector<Row> lines = {
      {"ID", "Name", "External ID", "Namespace", "Plugin ID", "State", "Schedulable", "Access Mode"}};
  for (const auto& [volume, standing, users] : rows) {
    lines.push_back({volume.id.text, volume.name.text, volume.external_id.text, volume.namespace_,
                     volume.plugin_id, state_of(volume), true_or_false(standing.schedulable),
                     standing.access_mode});
  }
  return table(lines);
}

std::string csi_volume_facts(const CsiVolumeRow& row, const View& view) {
  const auto& [volume, standing, users] = row;
  Pairs facts = {{"ID", volume.id.text},
                 {"Name", volume.name.text},
                 {"Namespace", volume.namespace_},
                 {"External ID", volume.external_id.text},
                 {"Plugin ID", volume.plugin_id},
                 {"Provider", standing.provider},
                 {"Version", standing.provider_version},
                 {"Capacity", size_or_unknown(volume.capacity)},
                 {"State", state_of(volume)}};
  if (volume.intent == VolumeIntent::expanding || volume.intent == VolumeIntent::expanding_offline) {
    facts.emplace_back("Growing To", format_bytes(volume.requested_capacity_min));
  }
  add_if_set(facts, "Waits For", standing.waits_for);
  add_setback(facts, volume.setback, view);
  if (volume.pending_node_capacity > 0) {
    facts.emplace_back("Node Expansion",
                       fmt::format("pending, to {}{}", format_bytes(volume.pending_node_capacity),
                                   standing.current_writers > 0 ? "" : " at the next mount"));
  }
  facts.insert(facts.end(), {{"Schedulable", true_or_false(standing.schedulable)},
                             {"Controllers Healthy", std::to_string(standing.controllers_healthy)},
                             {"Controllers Expected", std::to_string(standing.controllers_expected)},
                             {"Nodes Healthy", std::to_string(standing.nodes_healthy)},
                             {"Nodes Expected", std::to_string(standing.nodes_expected)},
                             {"Access Mode", standing.access_mode},
                             {"Attachment Mode", standing.attachment_mode}});
  if (const auto& options = volume.mount_options) {
    add_if_set(facts, "File System", options->fs_type);
    add_if_set(facts, "Mount Flags", join(options->mount_flags, ","));
  }
  add_if_set(facts, "From Snapshot", volume.snapshot_id);
  add_if_set(facts, "Clone Of External ID", volume.clone_id.text);
  return key_values(facts);
}

Report csi_volume_report(const CsiVolumeRow& row, const View& view) {
  const auto& [volume, standing, users] = row;
  Report report = {{.body = csi_volume_facts(row, view)}, capabilities(volume)};
  if (!volume.topologies.empty()) report.push_back(topologies(volume));
  if (view.verbose && !volume.parameters.empty()) {
    report.push_back({"Parameters", key_values({volume.parameters.begin(), volume.parameters.end()})});
  }
  if (view.verbose && !volume.context.empty()) {
    report.push_back({"Context", key_values({volume.context.begin(), volume.context.end()})});
  }
  for (const CsiAttachment& attachment : users.attachments) {
    report.push_back(attachment_section(attachment, users.claims, view));
  }
  if (!volume.foreign_attachments.empty()) {
    report.push_back(
        {"Foreign Attachments", fmt::format("The provider has the disk attached to {}. Berth did not do "
                                            "that, and will not undo it.",
                                            single_line(join(volume.foreign_attachments, ", ")))});
  }
  for (const CsiClaim& claim : users.claims) {
    report.push_back(claim_section(claim, volume, view));
  }
  report.push_back({"Allocations", allocation_table(users.allocations, view)});
  return report;
}

std::string requested_volume_table(std::span<const RequestedVolume> volumes, const std::string& alloc_id) {
  std::vector<Row> rows = {{"Block", "ID", "External ID", "Plugin ID", "Read Only", "Step", "Note"}};
  for (const RequestedVolume& requested : volumes) {
    const CsiVolume volume = requested.found ? requested.found->volume : CsiVolume{};
    const Row progress = progress_of(requested, alloc_id);
    rows.push_back({requested.label, requested.id.text, volume.external_id.text, volume.plugin_id,
                    true_or_false(requested.read_only), progress.front(), progress.back()});
  }
  return table(rows);
}

std::string disk_table(const ExternalVolumesMessage& listed) {
  std::vector<Row> rows = {{"External ID", "Capacity", "Condition", "Provider's Node IDs"}};
  for (const ExternalVolume& disk : listed.volumes) {
    rows.push_back({disk.external_id.text, size_or_unknown(disk.capacity_bytes),
                    disk.is_abnormal ? disk.status : "OK", join(disk.published_external_node_ids, ",")});
  }
  const std::string text = listed.volumes.empty() ? "No disks" : table(rows);
  return listed.warnings.empty() ? text : fmt::format("{}\n{}", text, listed.warnings);
}

std::string snapshot_table(std::span<const CsiSnapshot> snapshots, const View& view) {
  constexpr int64_t latest_second = INT64_MAX / std::nano::den;
  std::vector<Row> rows = {{"Snapshot ID", "Volume ID", "External ID", "Size", "Created", "Ready"}};
  for (const CsiSnapshot& snapshot : snapshots) {
    const Timestamp created(
        std::chrono::seconds(std::clamp<int64_t>(snapshot.create_time, 0, latest_second)));
    rows.push_back({snapshot.id, snapshot.source_volume_id.text, snapshot.external_source_volume_id.text,
                    size_or_unknown(snapshot.size_bytes), view.when(created),
                    true_or_false(snapshot.is_ready)});
  }
  return table(rows);
}

}  // namespace berth::cli
