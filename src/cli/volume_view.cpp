#include "cli/volume_view.hpp"

#include "cli/alloc_view.hpp"

namespace berth::cli {

std::string volume_table(std::span<const HostVolume> volumes, const View& view) {
  std::vector<Row> rows = {{"ID", "Name", "Namespace", "Plugin ID", "Node ID", "Node Pool", "State"}};
  for (const HostVolume& volume : volumes) {
    rows.push_back({view.id(volume.id), volume.name, volume.namespace_, volume.plugin_id,
                    view.id(volume.node_id), volume.node_pool, to_string(volume.state)});
  }
  return table(rows);
}

std::string volume_facts(const HostVolume& volume) {
  Pairs facts = {
      {"ID", volume.id},
      {"Name", volume.name},
      {"Namespace", volume.namespace_},
      {"Plugin ID", volume.plugin_id},
      {"Node ID", volume.node_id},
      {"Node Pool", volume.node_pool},
      {"Capacity", format_bytes(volume.capacity_bytes)},
      {"State", to_string(volume.state)},
      {"Host Path", volume.host_path},
  };
  if (!volume.state_description.empty()) facts.emplace_back("Reason", volume.state_description);
  return key_values(facts);
}

Report volume_report(const HostVolume& volume, std::span<const AllocationStub> users, const View& view) {
  std::vector<Row> capabilities = {{"Access Mode", "Attachment Mode"}};
  for (const VolumeCapability& capability : volume.requested_capabilities) {
    capabilities.push_back({capability.access_mode, capability.attachment_mode});
  }
  return {{.body = volume_facts(volume)},
          {"Capabilities", table(capabilities)},
          {"Allocations", allocation_table(users, view)}};
}

std::string claim_table(std::span<const HostVolumeClaim> claims, const View& view) {
  std::vector<Row> rows = {{"ID", "Namespace", "Job ID", "Volume ID", "Volume Name", "Slot"}};
  for (const HostVolumeClaim& claim : claims) {
    rows.push_back({view.id(claim.id), claim.namespace_, claim.job_id, view.id(claim.volume_id),
                    claim.volume_name, fmt::format("{}[{}]", claim.task_group_name, claim.alloc_index)});
  }
  return table(rows);
}

}  // namespace berth::cli
