#include <vector>

#include <fmt/core.h>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "hcl/function.hpp"
#include "hcl/walker.hpp"

// Function calls. try(), can() and convert() are here because they take expressions, not values.
namespace berth::hcl {
namespace {

void check_count(const Expression& call, size_t given, size_t fewest, size_t most) {
  if (given >= fewest && given <= most) return;
  std::string wanted = count_of(static_cast<int64_t>(fewest), "argument");
  if (most == many) {
    wanted = "at least " + wanted;
  } else if (most != fewest) {
    wanted = fmt::format("{} to {} arguments", fewest, most);
  }
  fail(call, fmt::format("{}() takes {}, not {}", call.name, wanted, given));
}

[[noreturn]] void fail_for_unknown_function(const Expression& call) {
  throw Failure{call.range, fmt::format("there is no function {}", quote(call.name)), [name = call.name] {
                  std::vector<std::string_view> names = function_names();
                  names.insert(names.end(), {"can", "convert", "try"});
                  return did_you_mean(name, names);
                }};
}

}  // namespace

Value::Items Walker::arguments(const Expression& expression, const Scope& scope) {
  Value::Items values = each(expression, scope);
  if (!expression.ellipsis) return values;
  const Value expanded = values.back();
  const Expression& last = *expression.operands.back();
  if (!expanded.is_sequence())
    fail(last, fmt::format("expected a list before \"...\", got {}", expanded.describe()));
  require(budget_.spend(expanded.items().size()), last);
  values.pop_back();
  values.insert(values.end(), expanded.items().begin(), expanded.items().end());
  return values;
}

Value Walker::first_success(const Expression& expression, const Scope& scope) {
  if (expression.ellipsis && expression.operands.size() == 1) {
    const Value::Items values = arguments(expression, scope);
    check_count(expression, values.size(), 1, many);
    return values.front();
  }
  check_count(expression, expression.operands.size(), 1, many);
  Failure failure;
  for (const ExpressionRef& candidate : expression.operands) {
    if (std::optional<Value> value = attempt(*candidate, scope, failure)) return *std::move(value);
  }
  throw Failure{failure.range, "every argument of try() failed; the last: " + failure.problem, failure.hint};
}

Value Walker::conversion(const Expression& expression, const Scope& scope) {
  check_count(expression, expression.operands.size(), 2, 2);
  const Value value = evaluate(*expression.operands[0], scope);
  const Expression& constraint = *expression.operands[1];
  require(budget_.spend(constraint.range.text().size()), constraint);
  Diagnostics problems;
  const std::optional<Type> type = parse_type(constraint, problems);
  if (!type) fail(constraint, problems.front().problem, problems.front().hint);
  require(budget_.spend_on(value), expression);
  return take(convert(value, *type), *expression.operands[0]);
}

Value Walker::call(const Expression& expression, const Scope& scope) {
  if (expression.name == "try") return first_success(expression, scope);
  if (expression.name == "convert") return conversion(expression, scope);
  if (expression.name == "can") {
    check_count(expression, expression.operands.size(), 1, 1);
    Failure ignored;
    return Value::boolean(attempt(*expression.operands[0], scope, ignored).has_value());
  }
  const Function* function = find_function(expression.name);
  if (function == nullptr) fail_for_unknown_function(expression);
  const Value::Items values = arguments(expression, scope);
  check_count(expression, values.size(), function->fewest, function->most);
  try {
    return Call(values, environment_, budget_).run(*function);
  } catch (const CallError& error) {
    const bool located = error.argument && *error.argument < expression.operands.size();
    fail(located ? *expression.operands[*error.argument] : expression,
         fmt::format("{}(): {}", expression.name, error.problem));
  }
}

}  // namespace berth::hcl
