#include "hcl/syntax.hpp"

#include <algorithm>
#include <utility>

namespace berth::hcl {

const Attribute* Body::find_attribute(std::string_view name) const {
  const auto found = std::find_if(attributes.rbegin(), attributes.rend(),
                                  [&](const Attribute& attribute) { return attribute.name == name; });
  return found == attributes.rend() ? nullptr : &*found;
}

ExpressionRef make_literal(Value value, Range range) {
  return std::make_shared<const Expression>(Expression{.range = std::move(range), .value = std::move(value)});
}

std::string_view bare_word(const Expression& expression) {
  return expression.form == Form::variable ? std::string_view(expression.name) : std::string_view();
}

}  // namespace berth::hcl
