#pragma once

#include <string>

#include "store/state.hpp"

// Which allocations leave a silent node by themselves. Each reason is a clause that can follow "since".
namespace berth::server {

// For each allocation with an exclusive volume on the node that its lease is not to bind.
StringMap exemptions_on(const store::State& state, const std::string& node_id);

// Whether the node has yet to release it.
bool is_with_node(const CsiClaim& claim);

// Whether its job lets the claim be taken from a silent node.
bool may_be_taken(const store::State& state, const CsiClaim& claim);

// That, and its node has promised to stop the allocation when its lease runs out.
bool is_covered(const store::State& state, const CsiClaim& claim);

// Whether it has a covered claim, and is on the host of one of these addresses.
bool is_covered_beside_server(const store::State& state, const Node& node,
                              const std::vector<std::string>& servers);

// For an operator: what becomes of the claim when its node is silent. Empty if it keeps nobody waiting then.
std::string failover_of(const store::State& state, const CsiClaim& claim);

}  // namespace berth::server
