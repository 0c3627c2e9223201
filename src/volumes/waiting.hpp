#pragma once

#include <string>

#include "model/csi_claim.hpp"

// Why a claim waits, as a clause about its volume. Where only an operator can end the wait, it names the
// command.
namespace berth::volumes {

std::string waiting_for(const CsiClaim& rival, bool its_node_is_up);
std::string waiting_for(const CsiAttachment& attachment);

}  // namespace berth::volumes
