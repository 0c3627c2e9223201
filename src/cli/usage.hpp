#pragma once

#include <span>

#include "cli/session.hpp"
#include "cli/usage_view.hpp"
#include "model/allocation.hpp"

// Asks a node what is in use. If it does not answer, these warn and leave the figures out.
namespace berth::cli {

AllocUsage fetch_usage(Session& session, const Allocation& alloc);
NodeUsage fetch_usage(Session& session, const Node& node, std::span<const Allocation> allocs);

}  // namespace berth::cli
