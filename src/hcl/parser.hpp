#pragma once

#include <string>
#include <string_view>

#include "base/diagnostic.hpp"
#include "hcl/source.hpp"
#include "hcl/syntax.hpp"

// HCL2's native syntax. Errors and warnings are added to `diagnostics`. After an error the body holds
// what could be read, and decoding it would mostly report follow-on errors.
namespace berth::hcl {

struct ParseOptions {
  // Read a job file of the HCL1 era: the result is that of parse_hcl1() in "hcl/hcl1.hpp", where
  // `name = { }` is a block with `assigned` set. A name is still set at most once in a body.
  bool hcl1 = false;
};

// No two attributes of one body have the same name.
Body parse(const SourceRef& source, Diagnostics& diagnostics, ParseOptions options = {});

// load_source(), then parse().
Body parse_file(std::string name, std::string_view bytes, Diagnostics& diagnostics,
                ParseOptions options = {});

// The whole source as one expression. Null after an error.
ExpressionRef parse_expression(const SourceRef& source, Diagnostics& diagnostics);

}  // namespace berth::hcl
