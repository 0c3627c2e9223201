#pragma once

#include <span>
#include <vector>

#include "hcl/tokens.hpp"

namespace berth::hcl {

// A reference that is left for the node, such as ${ attr.x }, evaluates to its own spelling, blanks and all.
// This makes one token of each, so that a formatter keeps those. The tokens must point into one text.
std::vector<Token> with_references_joined(std::span<const Token> tokens);

}  // namespace berth::hcl
