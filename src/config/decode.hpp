#pragma once

#include <string>

#include "config/agent_config.hpp"
#include "config/findings.hpp"
#include "hcl/syntax.hpp"

namespace berth::config {

// What one file says, and nothing more. Decoding goes on after a fault, so that all are reported.
AgentConfig decode(const hcl::Body& body, Findings& findings);

// Nomad reads a plugin's block only when the agent starts, so a fault here is no worse than blocks_start.
// The `config` block of `plugin "NAME"`, or the defaults if there is none.
template <class Config>
Config decode_plugin(const AgentConfig& agent, const std::string& name, Findings& findings);

}  // namespace berth::config
