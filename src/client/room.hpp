#pragma once

#include <vector>

#include "model/allocation.hpp"
#include "model/node.hpp"

namespace berth::client {

// An allocation that has begun on this node, and has yet to give back what it holds.
struct Occupant {
  const AllocatedResources* resources = nullptr;
  bool is_leaving = false;
};

// Whether a newcomer needs a port, a core, CPU or memory that one who is leaving still has. The servers count
// a lost allocation as ended and give its room away, while its tasks may take a while to stop.
bool must_wait_for_room(const AllocatedResources& newcomer, const std::vector<Occupant>& occupants,
                        const Node& node);

}  // namespace berth::client
