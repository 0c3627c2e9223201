#pragma once

#include <optional>
#include <string_view>

#include "base/log.hpp"
#include "config/agent_config.hpp"
#include "config/findings.hpp"

// Checks of the merged configuration that need no knowledge of the machine.
namespace berth::config {

// That the agent has a role and a place for its data.
void check_completeness(const AgentConfig& config, bool dev, Findings& findings);

void check_values(const AgentConfig& config, Findings& findings);

std::optional<log::Level> parse_log_level(std::string_view text);
// As openlog() takes it. "" stands for LOCAL0.
std::optional<int> parse_syslog_facility(std::string_view text);

}  // namespace berth::config
