#pragma once

#include "base/diagnostic.hpp"
#include "hcl/source.hpp"
#include "hcl/syntax.hpp"

namespace berth::hcl {

// JSON as literals, tuples and objects, with positions and with every digit. Null after an error.
ExpressionRef parse_json(const SourceRef& source, Diagnostics& diagnostics);

}  // namespace berth::hcl
