#pragma once

#include <string>

#include "cli/session.hpp"
#include "model/host_volume.hpp"

// The `volume` commands' work on dynamic host volumes.
namespace berth::cli {

Result<HostVolume> find_host_volume(const Session& session, const std::string& prefix);

// Narrowed by -node and -node-pool.
Result<Target> host_volume_list(const Session& session);

Result<int> create_host_volume(Session& session, HostVolume spec);
Result<int> register_host_volume(Session& session, HostVolume spec);
Result<int> show_host_volume(Session& session, const HostVolume& row);
Result<int> delete_host_volume(Session& session, const HostVolume& volume);

Result<int> list_claims(Session& session);
Result<int> delete_claim(Session& session);

}  // namespace berth::cli
