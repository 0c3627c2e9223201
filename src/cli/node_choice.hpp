#pragma once

#include <string>

#include "cli/session.hpp"

// The node that a command is about: its operand, or -self.
namespace berth::cli {

inline constexpr Flag self_flag{"self", "", "Use the node of the agent at -address."};

bool names_a_node(const Session& session);
Result<std::string> node_prefix(const Session& session);

}  // namespace berth::cli
