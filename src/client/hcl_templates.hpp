#pragma once

#include <string>
#include <string_view>

#include "client/interpolation.hpp"

namespace berth::client {

// Evaluates `text` as an HCL template, for what is more than plain references: ${env["a..b"]},
// ${upper(meta.rack)}, %{ if ... }. Functions cannot reach the node's files.
// An error that other variables might not give is of the kind `not_found`.
Result<std::string> evaluate_template(std::string_view text, const Variables& variables);

}  // namespace berth::client
