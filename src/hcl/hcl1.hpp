#pragma once

#include <optional>

#include "base/diagnostic.hpp"
#include "hcl/source.hpp"
#include "hcl/syntax.hpp"
#include "hcl/value.hpp"

// HCL1, as agent configs use it. Nothing is interpolated or computed, so every expression is a
// literal, a tuple or an object, and constant_value() gives its value.
//
//   a "b" { }   a b { }     a block with labels
//   a = { }                 a block with no labels and `assigned` set
//   a = [{ }, { }]          one such block for each item
//   a = 1   "a" = [1]       an attribute; `a.b = 1` has the name "a.b"
//
// Attributes and blocks may repeat, and all are kept.
namespace berth::hcl {

// Reads JSON if the first character other than white space is `{`, and native HCL1 otherwise.
Body parse_hcl1(const SourceRef& source, Diagnostics& diagnostics);

// A member whose value is an object, or a list of objects, becomes blocks with `assigned` set, and any
// other becomes an attribute. JSON has no labels: see with_labels().
Body parse_hcl1_json(const SourceRef& source, Diagnostics& diagnostics);

// HCL1 lets `a { b { } }` stand for `a "b" { }`. While `block` has fewer than `count` labels and holds
// nothing but blocks, this turns those into labels. Otherwise it returns the block as it is.
std::vector<Block> with_labels(const Block& block, size_t count);

// The value of a literal, or of a tuple or object of such. Nothing for any other expression.
std::optional<Value> constant_value(const Expression& expression);

// The body as the object `{ ... }`, for where a block stands for a map. Inner blocks and their labels
// become inner objects, and a repeated block becomes a tuple of them.
ExpressionRef body_as_expression(const Body& body);

}  // namespace berth::hcl
