#pragma once

#include <optional>
#include <string>

#include "cli/api.hpp"
#include "cli/layout.hpp"
#include "model/explanation.hpp"

namespace berth::cli {

// The chain, what happens next and the advice. No line starts in the first column, where scripts look.
std::string explanation_text(const Explanation& explanation);

// The same under a heading, such as `Job "web" is stuck`.
Section explanation_section(const Explanation& explanation);

// For commands that show it as an extra, after their own report of what could not be placed. So it leaves
// that out, and an error or a job that is not stuck gives nothing.
std::optional<Explanation> why_job_is_stuck(const Api& api, const std::string& job_id);

}  // namespace berth::cli
