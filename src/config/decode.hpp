#pragma once

#include "config/agent_config.hpp"
#include "config/findings.hpp"
#include "hcl/syntax.hpp"

namespace berth::config {

// What one file says, and nothing more. Decoding goes on after a fault, so that all are reported.
AgentConfig decode(const hcl::Body& body, Findings& findings);

// Nomad reads a plugin's block only when the agent starts, so a fault here is no worse than blocks_start.
RawExecConfig decode_raw_exec(const RawBlock& block, Findings& findings);

}  // namespace berth::config
