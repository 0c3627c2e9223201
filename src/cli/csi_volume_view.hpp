#pragma once

#include <span>
#include <string>

#include "cli/layout.hpp"
#include "model/allocation.hpp"
#include "model/csi_messages.hpp"

namespace berth::cli {

struct CsiVolumeUsers {
  List<AllocationStub> allocations;
  List<CsiClaim> claims;
  List<CsiAttachment> attachments;
};
BOOST_DESCRIBE_STRUCT(CsiVolumeUsers, (), (allocations, claims, attachments))

// A volume as the API shows it, where these three are one object. A list has less of each.
struct CsiVolumeRow {
  CsiVolume volume;
  CsiVolumeStanding standing;
  CsiVolumeUsers users;
};
void read_custom_json(JsonNode node, CsiVolumeRow& row);

std::string csi_volume_table(std::span<const CsiVolumeRow> rows, const View& view);
std::string csi_volume_facts(const CsiVolumeRow& row, const View& view);
Report csi_volume_report(const CsiVolumeRow& row, const View& view);

// One `volume` block of an allocation.
struct RequestedVolume {
  std::string label;
  VolumeId id;
  bool read_only = false;
  Result<CsiVolumeRow> found;
};
std::string requested_volume_table(std::span<const RequestedVolume> volumes, const std::string& alloc_id);

std::string disk_table(const ExternalVolumesMessage& listed);
std::string snapshot_table(std::span<const CsiSnapshot> snapshots, const View& view);

}  // namespace berth::cli
