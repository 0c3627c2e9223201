#include <array>
#include <utility>

#include <fmt/core.h>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "hcl/evaluator.hpp"

namespace berth::hcl {
namespace {

constexpr std::array<std::string_view, 9> type_names{"string", "number", "bool",  "any",   "list",
                                                     "set",    "map",    "tuple", "object"};

std::nullopt_t refuse(const Expression& expression, Diagnostics& diagnostics) {
  const std::string& name = expression.name;
  std::string hint = "types look like string, number, bool, list(string) or object({ name = string })";
  if (name == "list" || name == "set" || name == "map") {
    hint = fmt::format("give the type of its elements, as in {}(string)", name);
  } else if (expression.value.is_string()) {
    hint = "write the type without quotes";
  } else if (!name.empty() && !nearest_name(name, type_names).empty() &&
             nearest_name(name, type_names) != name) {
    hint = did_you_mean(name, type_names);
  }
  report(diagnostics,
         error_at(expression.range, fmt::format("{} is not a type", quote(expression.range.text())), hint));
  return std::nullopt;
}

std::optional<Type> parse_tuple_type(const Expression& items, Diagnostics& diagnostics) {
  std::vector<Type> types;
  for (const ExpressionRef& item : items.operands) {
    const std::optional<Type> type = parse_type(*item, diagnostics);
    if (!type) return std::nullopt;
    types.push_back(*type);
  }
  return Type::tuple(std::move(types));
}

std::optional<Type> parse_object_type(const Expression& members, Diagnostics& diagnostics) {
  Type::Attributes attributes;
  for (size_t index = 0; index < members.operands.size(); index += 2) {
    const Expression& key = *members.operands[index];
    if (!key.value.is_string()) {
      report(diagnostics, error_at(key.range, "expected the name of an attribute"));
      return std::nullopt;
    }
    const std::optional<Type> type = parse_type(*members.operands[index + 1], diagnostics);
    if (!type) return std::nullopt;
    attributes.insert_or_assign(key.value.as_string(), *type);
  }
  return Type::object(std::move(attributes));
}

}  // namespace

std::optional<Type> parse_type(const Expression& expression, Diagnostics& diagnostics) {
  const std::string_view word = bare_word(expression);
  if (word == "string") return Type::string();
  if (word == "number") return Type::number();
  if (word == "bool") return Type::boolean();
  if (word == "any") return Type::any();
  if (expression.form != Form::call || expression.operands.size() != 1)
    return refuse(expression, diagnostics);

  const std::string& name = expression.name;
  const Expression& argument = *expression.operands.front();
  if (name == "tuple" && argument.form == Form::tuple) return parse_tuple_type(argument, diagnostics);
  if (name == "object" && argument.form == Form::object) return parse_object_type(argument, diagnostics);
  if (name != "list" && name != "set" && name != "map") return refuse(expression, diagnostics);
  const std::optional<Type> element = parse_type(argument, diagnostics);
  if (!element) return std::nullopt;
  if (name == "list") return Type::list(*element);
  return name == "set" ? Type::set(*element) : Type::map(*element);
}

}  // namespace berth::hcl
