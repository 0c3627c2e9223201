#pragma once

#include <string_view>

#include "cli/session.hpp"

namespace berth::cli {

// Asks a question whose answer is no by default. An Error if nobody answers, or neither with yes nor no.
Result<bool> confirm(Session& session, std::string_view question);

}  // namespace berth::cli
