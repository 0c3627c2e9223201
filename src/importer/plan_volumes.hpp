#pragma once

#include "importer/holds.hpp"
#include "importer/step.hpp"

namespace berth::importer {

// What the steps of one plan are decided from.
struct Situation {
  const Workloads& nomad;
  const Workloads& berth;
  const Options& options;
  NomadHolds holds;
  std::set<std::string> coming_plugins;  // Those that a job in Berth, or one in this plan, will bring up.
};

// Each is null if there is none.
const StoredCsiVolume* same_volume_in(const Workloads& cluster, const CsiVolume& volume);
const CsiVolume* file_for(const Options& options, const CsiVolume& volume);

bool is_same_disk(const CsiVolume& one, const CsiVolume& other);

Step csi_volume_step(const Situation& situation, const StoredCsiVolume& stored);
Step host_volume_step(const Situation& situation, const StoredHostVolume& stored);

}  // namespace berth::importer
