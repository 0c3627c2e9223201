#pragma once

#include <span>
#include <string_view>

#include "config/agent_config.hpp"
#include "config/findings.hpp"

// What Berth does with each setting. docs/configuration.md is checked against this table.
namespace berth::config {

enum class Treatment {
  acted_on,
  warns,
  refused,  // Ignoring it would be unsafe, or the agent could not do its job.
};

struct Support {
  Treatment treatment;
  std::string_view paths;  // Separated by spaces. A block's path covers what no longer path does.
  std::string_view reason;
  // If set, the row is about some values alone, and is used exactly when this holds.
  bool (*when)(const AgentConfig&) = nullptr;
};

std::span<const Support> support_table();

// The row, of those without `when`, that covers a setting. Null for a block whose settings differ.
const Support* support_for(std::string_view path);

// `written` is `config` without the defaults.
void report_unsupported(const AgentConfig& config, const AgentConfig& written, const RawExecConfig& raw_exec,
                        Findings& findings);

}  // namespace berth::config
