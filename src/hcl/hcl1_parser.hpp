#pragma once

#include "base/diagnostic.hpp"
#include "hcl/source.hpp"
#include "hcl/syntax.hpp"

namespace berth::hcl {

// Where a heredoc's marker counts. Old job files rely on the second; agent configs have the first.
enum class HeredocEnd { own_line, any_line_end };

// Native HCL1 or, if the text starts with `{`, its JSON form.
Body read_hcl1(const SourceRef& source, Diagnostics& diagnostics, HeredocEnd heredoc_end);

}  // namespace berth::hcl
