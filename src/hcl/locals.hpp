#pragma once

#include "hcl/evaluator.hpp"
#include "hcl/syntax.hpp"

namespace berth::hcl {

// Evaluates the file's `locals` blocks, each value after those that it uses, and adds `local` to `scope`.
Scope bind_locals(const Body& file, const Scope& scope, Evaluator& evaluator);

}  // namespace berth::hcl
