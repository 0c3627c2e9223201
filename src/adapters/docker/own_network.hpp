#pragma once

#include <string_view>

#include "base/result.hpp"
#include "docker/run_notes.hpp"
#include "drivers/own_network.hpp"

namespace berth::docker {

// From the engine's inspection of a running container.
Result<drivers::OwnNetwork> read_own_network(std::string_view inspection, const RunNote& note);

}  // namespace berth::docker
