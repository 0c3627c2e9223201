#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tmpl/heap.hpp"
#include "tmpl/template.hpp"
#include "tmpl/value.hpp"

// The parsed form of a template. Every view points into the Program.
namespace berth::tmpl {

struct Pipeline;

// Variables are numbered by name. This one is "$".
inline constexpr uint32_t root_variable = 0;

// An operand, with the fields that follow it: `$item.Key`, `(secret "a").Data`, `.Port`.
struct Term {
  enum class Form { constant, nil, dot, variable, function, pipeline };

  Form form = Form::dot;
  uint32_t variable = 0;
  std::string_view text;  // As written, with the fields.
  std::string_view name;  // Of the variable or the function.
  Value constant;         // A uint64 is a number too large for an int.
  const Function* function = nullptr;
  std::unique_ptr<Pipeline> pipeline;
  std::vector<std::string_view> fields;
};

// What is called, then its arguments.
using Command = std::vector<Term>;

struct Pipeline {
  std::vector<uint32_t> variables;
  bool assigns = false;  // With "=", to variables that exist.
  std::vector<Command> commands;
};

struct Node;
using Body = std::vector<Node>;

struct Branch {
  Pipeline pipeline;  // Without commands for a plain `else`.
  Body body;
};

struct Node {
  enum class Form { text, action, if_, with, range, call, break_, continue_ };

  Form form = Form::text;
  std::string_view text;  // To be printed, or else the token that the action starts with.
  std::string_view name;  // Of the template that is called.
  Pipeline pipeline;      // Of an action or a call.
  std::vector<Branch> branches;
};

struct Program {
  std::string source;
  std::deque<std::string> strings;             // The values of string literals.
  std::map<std::string_view, Body> templates;  // The main one is "".
  std::vector<std::string_view> unsupported;   // The first use of each function that is not built.

  // `place` is a view into `source`.
  Fault fault_at(std::string_view place, Failure failure) const;
};

}  // namespace berth::tmpl
