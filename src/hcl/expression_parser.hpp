#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "hcl/scanner.hpp"
#include "hcl/syntax.hpp"

namespace berth::hcl {

// Whether the end of a line ends an expression, as it does outside brackets.
enum class Lines { end_it, are_space };

inline constexpr std::string_view dotted_key_problem = "a key with dots is ambiguous";

// These throw SyntaxError.
ExpressionRef read_expression(Scanner& in, Lines lines);
ExpressionRef read_quoted_template(Scanner& in);
ExpressionRef read_heredoc_template(Scanner& in);

// What follows the keyword in `for key, value in collection`: fills in the names and the first operand.
void read_for_clause(Scanner& in, Expression& loop);

}  // namespace berth::hcl
