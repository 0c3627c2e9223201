#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "why/why.hpp"

// A NodeQuestion as a request to the node's API, and the reply as lines of detail.
namespace berth::why {

std::string target_of(const NodeQuestion& question);

// A few short lines. None for a body that cannot be read.
std::vector<std::string> detail_from(NodeQuestion::Kind kind, std::string_view body);

}  // namespace berth::why
