#pragma once

#include <span>
#include <string>

#include "cli/layout.hpp"
#include "model/allocation.hpp"
#include "model/host_volume.hpp"

namespace berth::cli {

std::string volume_table(std::span<const HostVolume> volumes, const View& view);
std::string volume_facts(const HostVolume& volume);
Report volume_report(const HostVolume& volume, std::span<const AllocationStub> users, const View& view);
std::string claim_table(std::span<const HostVolumeClaim> claims, const View& view);

}  // namespace berth::cli
