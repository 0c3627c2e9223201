#pragma once

#include <string>
#include <vector>

#include "hcl/evaluator.hpp"
#include "hcl/syntax.hpp"

namespace berth::hcl {

// A block as written, or as a `dynamic` block generated it.
struct ExpandedBlock {
  std::string type;
  Range type_range;
  std::vector<Label> labels;
  const Body* body = nullptr;  // Points into the tree given to expand_blocks().
  Scope scope;                 // For the body's attributes, and for expanding its blocks in turn.
  bool assigned = false;       // See Block.
};

// The blocks directly in `body`, in order, with each `dynamic` block replaced by what it generates.
// One that has an error generates nothing. Each call spends budget, so call it once for each body.
std::vector<ExpandedBlock> expand_blocks(const Body& body, const Scope& scope, Evaluator& evaluator);

}  // namespace berth::hcl
