#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "hcl/evaluator.hpp"
#include "hcl/syntax.hpp"

namespace berth::hcl {

struct VariableFile {
  std::string name;  // Read as JSON if it ends in ".json" or its text starts with `{`.
  std::string bytes;
};

// Later sources win: defaults, the environment, files in order, then flags in order.
struct VariableInputs {
  std::map<std::string, std::string> environment;  // By variable name, without NOMAD_VAR_.
  std::vector<VariableFile> files;
  std::vector<std::string> flags;  // Each "name=value".
  // Whether files and flags may set only declared variables (-hcl2-strict).
  bool strict = true;
};

// "variable", "variables" and "locals": the blocks that bind_variables() reads.
bool is_variable_block(std::string_view type);

// Reads those blocks from the top level of a file and ignores all else in it. Returns the scope for the
// rest of the file: `var`, `local` and runtime references. The scope is usable after errors too.
Scope bind_variables(const Body& file, const VariableInputs& inputs, Evaluator& evaluator);

}  // namespace berth::hcl
