#pragma once

#include "base/diagnostic.hpp"
#include "hcl/source.hpp"
#include "hcl/syntax.hpp"

namespace berth::hcl {

// Whether a comma may follow the last item. HCL1's JSON allows it.
enum class FinalComma { error, warning };

// JSON as literals, tuples and objects, with positions and with every digit. Null after an error.
ExpressionRef parse_json(const SourceRef& source, Diagnostics& diagnostics,
                         FinalComma final_comma = FinalComma::error);

}  // namespace berth::hcl
