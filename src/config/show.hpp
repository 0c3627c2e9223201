#pragma once

#include <string>

#include "config/addresses.hpp"
#include "config/load.hpp"

namespace berth::config {

// The configuration as /v1/agent/self gives it, with no secrets.
std::string to_public_json(const Loaded& loaded, const ResolvedAddresses& addresses);

}  // namespace berth::config
