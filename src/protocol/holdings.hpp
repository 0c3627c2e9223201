#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/csi_claim.hpp"

// The CSI volumes that a node has a record of, with enough for a server that has lost its own records to
// keep others away, and to release and detach them.
namespace berth::protocol {

struct HeldClaim {
  std::string id;
  std::string alloc_id;
  std::string namespace_;  // These two are empty once the allocation has been collected.
  std::string job_id;
  std::string request;
  VolumeId volume_id;
  uint64_t generation = 0;
  VolumeCapability capability;  // Its attachment's. Empty if an earlier release made the record.
  bool read_only = false;
  bool is_released = false;
};
BOOST_DESCRIBE_STRUCT(HeldClaim, (),
                      (id, alloc_id, namespace_, job_id, request, volume_id, generation, capability,
                       read_only, is_released))

struct HeldDisk {
  std::string attachment_id;
  std::string plugin_id;
  ExternalId external_id;
  std::string external_node_id;  // Empty if the plugin has not been ready since the grant.
  std::vector<HeldClaim> claims;
};
BOOST_DESCRIBE_STRUCT(HeldDisk, (), (attachment_id, plugin_id, external_id, external_node_id, claims))

struct Holdings {
  std::vector<HeldDisk> disks;
  bool has_lost_records = false;  // So what is missing here may be mounted all the same.
};
BOOST_DESCRIBE_STRUCT(Holdings, (), (disks, has_lost_records))

}  // namespace berth::protocol
