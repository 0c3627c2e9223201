#pragma once

#include <optional>

#include "cli/command.hpp"
#include "cli/session.hpp"
#include "model/allocation.hpp"

namespace berth::cli {

Command alloc_checks_command();

// For `alloc status`. Nothing if it has no checks to show, and a warning if its node does not answer.
std::optional<Section> checks_of(Session& session, const Allocation& alloc);

}  // namespace berth::cli
