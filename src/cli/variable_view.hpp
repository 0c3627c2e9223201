#pragma once

#include <span>
#include <string>

#include "cli/layout.hpp"
#include "model/variable.hpp"

namespace berth::cli {

Report variable_report(const Variable& variable);

// A specification that `var put` reads back unchanged.
std::string variable_hcl(const Variable& variable);

std::string variable_table(std::span<const VariableStub> variables);

// One path a line, after its namespace if the list spans them.
std::string variable_paths(std::span<const VariableStub> variables, bool with_namespaces);

// Whether a template can write it as `.key`.
bool is_plain_item_key(std::string_view key);

}  // namespace berth::cli
