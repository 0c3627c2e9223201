#pragma once

#include <string>
#include <vector>

#include "config/agent_config.hpp"

namespace berth::config {

// Lays `later` over `into`, by the rules in setting_types.hpp.
void merge(AgentConfig& into, const AgentConfig& later);

struct Setting {
  std::string path;   // As in "client.reserved.cpu" and "plugin.docker".
  bool asks = false;  // Its value is something other than "", 0 or false.
};

// Every setting, written or not. An entry of a map, and a block with a label, each count as one.
std::vector<Setting> list_settings(const AgentConfig& config);
std::vector<Setting> list_settings(const RawExecConfig& config);

}  // namespace berth::config
