#pragma once

#include "base/diagnostic.hpp"
#include "hcl/source.hpp"
#include "model/job_finding.hpp"

namespace berth::jobspec {

// Moves `diagnostic` to where a place in a string's text was written, if `expression` is a heredoc or
// file("NAME"). Leaves it as it is if that cannot be known.
void point_into_text(Diagnostic& diagnostic, const hcl::Range& expression, const TextPosition& position);

}  // namespace berth::jobspec
