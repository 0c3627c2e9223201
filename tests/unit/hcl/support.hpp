#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "hcl/environment.hpp"
#include "hcl/parser.hpp"
#include "hcl/variables.hpp"

namespace berth::hcl {

// Files in memory, by the path that a function asks for.
class FakeEnvironment final : public Environment {
 public:
  Result<std::string> read_file(const std::string& path, size_t max_bytes) override;
  Result<FileKind> file_kind(const std::string& path) override;
  Result<std::vector<std::string>> list_directory(const std::string& path) override;
  Result<std::string> working_directory() override { return "/srv/jobs"; }
  Result<std::string> home_directory() override { return "/home/me"; }
  Result<std::string> random_bytes(size_t count) override { return std::string(count, next_byte_++); }

  std::map<std::string, std::string> files;

 private:
  char next_byte_ = 1;
};

struct Outcome {
  std::string content;  // As in `a=1 b "label" { c="x" }`, with values as JSON.
  Diagnostics diagnostics;

  // One line for each diagnostic.
  std::string messages() const;
};

// Parses, binds variables, expands and evaluates everything in a file named "f".
Outcome run_file(std::string_view text, const VariableInputs& inputs = {}, ParseOptions options = {});
Outcome run_agent_config(std::string_view text);

// The expression's value as JSON, or "error: " and the messages.
std::string evaluate_text(std::string_view expression);
std::string evaluate_text(std::string_view expression, Environment& environment);

std::string repeated(std::string_view text, size_t count);

}  // namespace berth::hcl
