#pragma once

#include <string>

#include "model/csi_claim.hpp"

// Why a claim waits, as a clause about its volume. Where only an operator can end the wait, it names the
// command.
namespace berth::volumes {

// `failover` says what becomes of the rival on a silent node, if there is anything to say.
std::string waiting_for(const CsiClaim& rival, bool its_node_is_up, const std::string& failover = "");
std::string waiting_for(const CsiAttachment& attachment);

// What keeps a withdrawn or revoked claim from going, where its node cannot say so itself. Otherwise empty.
std::string release_waits_for(const CsiClaim& claim, bool its_node_is_up, const std::string& failover);

}  // namespace berth::volumes
