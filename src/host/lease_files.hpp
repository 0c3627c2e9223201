#pragma once

#include <memory>
#include <string>

#include "client/lease/lease_files.hpp"

namespace berth::host {

// `directory` is absolute, and is made when it is first needed.
std::unique_ptr<client::LeaseFiles> make_lease_files(std::string directory, std::string boot_id);

// Runs that berth-shim and waits for its answer. One of an earlier release does not.
bool shim_keeps_leases(const std::string& shim_path);

}  // namespace berth::host
