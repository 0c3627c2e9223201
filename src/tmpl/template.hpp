#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "base/values.hpp"
#include "netaddr/interface.hpp"
#include "tmpl/limits.hpp"
#include "tmpl/query.hpp"

// Go's text/template, with the functions of consul-template.
namespace berth::tmpl {

struct Delimiters {
  std::string left = "{{";
  std::string right = "}}";
};

// Lines and columns count from 1 in the template's own text. The message may quote that text, and never a
// value.
struct Fault {
  int line = 0;
  int column = 0;
  std::string message;
  std::string hint;
};

// "line 3: function "nomadvar" is not defined; did you mean "nomadVar"?"
std::string to_string(const Fault& fault);

// Immutable, so tasks and threads can share one.
struct Program;

struct Parsed {
  Ref<Program> program;  // Null if there is a fault.
  std::optional<Fault> fault;
};

// An empty delimiter stands for the usual one.
Parsed parse(std::string_view text, const Delimiters& delimiters = {});

// The first use of each function that parses but is not built. A render that reaches one has this fault.
std::vector<Fault> unsupported_calls(const Program& program);

// Everything that a render can see.
struct Inputs {
  std::map<Query, Ref<Answer>> answers;
  Ref<StringMap> environment;
  Ref<netaddr::Interfaces> interfaces;
  std::vector<std::string> denied_functions;  // Globs. A call of one is a fault.
  bool error_on_missing_key = false;
  Timestamp now;
  uint64_t steps = max_steps;
  uint64_t memory_bytes = max_memory_bytes;
  uint64_t seed = 0;  // For the functions that choose at random.
};

struct Lookup {
  Query query;
  std::string label;     // For people, and free of secrets: nomadVar "nomad/jobs/shop".
  bool missing = false;  // There is no answer yet, or none that the function can do without.
};

// While any lookup is missing, there is no text and no fault: fetch it, and render again.
struct Rendering {
  std::string text;
  std::vector<Lookup> lookups;  // Every one that this pass made, once each.
  std::optional<Fault> fault;
};

Rendering render(const Program& program, const Inputs& inputs);

}  // namespace berth::tmpl
