#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/csi_claim.hpp"

// Who may use one disk, and where. Exclusivity is decided here and nowhere else.
namespace berth::volumes {

struct Disk {
  std::vector<CsiClaim> claims;
  std::vector<CsiAttachment> attachments;
};

struct ClaimFacts {
  bool is_leaving = false;  // Its allocation has ended, has been told to, or is gone.
  std::string obstacle;     // Why its volume cannot be taken into use now.
  std::optional<CsiMountOptions> mount_options;
  std::string failover;  // While its node is silent: whether it moves by itself.
};

struct NodeFacts {
  bool is_known = false;
  bool is_up = false;
  std::string external_id;  // Empty until the plugin there has said.
};

enum class AttachNeed : uint8_t {
  unknown,  // The plugin has a controller that has not yet been heard from.
  none,
  attach,
};

struct DiskFacts {
  std::map<std::string, ClaimFacts> claims;  // For each claim, by its ID.
  std::map<std::string, NodeFacts> nodes;    // For each node with a claim.
  AttachNeed need = AttachNeed::unknown;
  uint64_t generation = 0;  // Higher than any given out before.
  std::function<std::string()> new_id;
  bool is_in_doubt = false;  // Since a restore, a node may hold it that has not said so.
};

// Withdraws, admits and grants claims, and opens and closes the attachments that they need. It takes the
// steps that need no call to the plugin, and leaves out what is finished. Settling the result changes
// nothing.
Disk settle(Disk disk, const DiskFacts& facts);

}  // namespace berth::volumes
