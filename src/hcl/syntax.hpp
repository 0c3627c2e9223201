#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "hcl/source.hpp"
#include "hcl/value.hpp"

// The tree that every parser produces: HCL2, HCL1 and JSON.
namespace berth::hcl {

struct Expression;
using ExpressionRef = std::shared_ptr<const Expression>;

enum class Operator {
  none,
  negate,
  logical_not,
  multiply,
  divide,
  modulo,
  add,
  subtract,
  less,
  less_equal,
  greater,
  greater_equal,
  equal,
  not_equal,
  logical_and,
  logical_or
};

// Each comment gives the node's operands.
enum class Form {
  literal,        // None: see `value`. Also a string with nothing interpolated, and a bare object key.
  variable,       // None: see `name`.
  attribute,      // The object; `name` follows the dot.
  index,          // The collection, the key.
  splat,          // The collection, and what to make of each splat_item.
  splat_item,     // None.
  call,           // The arguments; `name` is the function's.
  parentheses,    // The content.
  unary,          // One.
  binary,         // Two.
  conditional,    // The condition, if true, if false.
  tuple,          // The items.
  object,         // Key, value, key, value, ...
  for_tuple,      // The collection, the value, and perhaps a condition.
  for_object,     // The collection, the value, the key, and perhaps a condition.
  interpolation,  // "${x}" and nothing else, which keeps the type of x.
  text,           // The parts of a template.
  text_for,       // The collection, the body.
};

struct Expression {
  Form form = Form::literal;
  Range range;
  std::vector<ExpressionRef> operands;
  Value value;
  std::string name;      // In a `for`, the name of the value.
  std::string key_name;  // In a `for`, the name of the key, if any.
  Operator op = Operator::none;
  bool ellipsis = false;  // A call that expands its last argument, or a `for` that groups.
  int height = 1;         // Of the tree below, which max_nesting bounds.
};

struct Attribute {
  std::string name;
  Range name_range;
  ExpressionRef expression;  // Never null.
};

struct Block;

// Attributes and blocks each keep the order of the file; their ranges give the order between the two.
struct Body {
  std::vector<Attribute> attributes;
  std::vector<Block> blocks;
  Range range;

  // The last of that name, or null.
  const Attribute* find_attribute(std::string_view name) const;
};

struct Label {
  std::string text;
  Range range;
};

struct Block {
  std::string type;
  Range type_range;
  std::vector<Label> labels;
  Body body;
  // Written as `type = { }` in HCL1, or in JSON. It may stand for a map as well as for a block.
  bool assigned = false;
};

ExpressionRef make_literal(Value value, Range range);

// The name, if the expression is one bare word, and "" otherwise.
std::string_view bare_word(const Expression& expression);

}  // namespace berth::hcl
