#pragma once

#include <string>
#include <vector>

#include "agent/settings.hpp"
#include "api/browser_guard.hpp"

// Who can reach an agent. Both are pure.
namespace berth::agent {

// What the operator should know of ports that listen beyond loopback.
std::vector<std::string> exposure_warnings(const Plan& plan);

api::BrowserRules browser_rules(const Plan& plan, const std::string& host_name);

}  // namespace berth::agent
