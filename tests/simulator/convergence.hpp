#pragma once

#include <string>
#include <vector>

#include "cluster.hpp"

// What must come about once the faults have ended. Each gives what is still amiss.
namespace berth::sim {

// There is a leader, every server votes and every node is ready.
std::vector<std::string> absentees(Cluster& cluster);

// Each job runs as often as it asks, at its latest version, as far as room and its volumes allow. Nothing
// else runs.
std::vector<std::string> unsettled(Cluster& cluster);

// Whatever is still claimed, attached, mounted or recorded anywhere.
std::vector<std::string> volume_leftovers(Cluster& cluster);
// Those, and every process.
std::vector<std::string> leftovers(Cluster& cluster);

}  // namespace berth::sim
