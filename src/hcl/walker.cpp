#include "hcl/walker.hpp"

#include <array>
#include <map>

#include <fmt/core.h>

#include "base/text.hpp"

namespace berth::hcl {
namespace {

Result<Number> calculate(Operator op, const Number& left, const Number& right) {
  switch (op) {
    case Operator::add:
      return left.plus(right);
    case Operator::subtract:
      return left.minus(right);
    case Operator::multiply:
      return left.times(right);
    case Operator::divide:
      return left.divided_by(right);
    default:
      return left.modulo(right);
  }
}

// A branch that is not taken still has a say in the type of the result, even if it fails.
Type type_despite_failure(const Expression& expression) {
  return expression.form == Form::text ? Type::string() : Type::any();
}

}  // namespace

void fail(const Expression& at, std::string problem, std::string hint) {
  throw Failure{at.range, std::move(problem), [hint = std::move(hint)] { return hint; }};
}

void for_each_element(const Value& collection, const std::function<void(const Value&, const Value&)>& visit) {
  if (collection.is_mapping()) {
    for (const auto& [name, member] : collection.members()) {
      visit(Value::string(name), member);
    }
    return;
  }
  int64_t index = 0;
  for (const Value& item : collection.items()) {
    visit(collection.kind() == Kind::set ? item : Value::integer(index++), item);
  }
}

void Walker::require(const Status& status, const Expression& at) {
  if (!status) fail(at, status.error().message);
}

Value Walker::evaluate(const Expression& expression, const Scope& scope) {
  require(budget_.spend(1), expression);
  Value value = dispatch(expression, scope);
  require(budget_.admit(value), expression);
  return value;
}

std::optional<Value> Walker::attempt(const Expression& expression, const Scope& scope, Failure& failure) {
  try {
    return evaluate(expression, scope);
  } catch (const Failure& caught) {
    if (caught.problem.empty() || budget_.exhausted()) throw;
    failure = caught;
  }
  // Unwinding is far slower than evaluating, and slower the deeper it starts.
  constexpr uint64_t work_per_level = 16;
  require(budget_.spend(work_per_level * static_cast<uint64_t>(expression.height + 1)), expression);
  return std::nullopt;
}

Value Walker::dispatch(const Expression& expression, const Scope& scope) {
  switch (expression.form) {
    case Form::literal:
      return expression.value;
    case Form::variable:
    case Form::attribute:
    case Form::index:
      return traversal(expression, scope);
    case Form::splat:
      return splat(expression, scope);
    case Form::splat_item:
      return *scope.find(splat_item_name);
    case Form::call:
      return call(expression, scope);
    case Form::parentheses:
    case Form::interpolation:
      return evaluate(*expression.operands[0], scope);
    case Form::unary:
      if (expression.op == Operator::negate)
        return Value::number(number(*expression.operands[0], scope).negated());
      return Value::boolean(!truth(*expression.operands[0], scope));
    case Form::binary:
      return binary(expression, scope);
    case Form::conditional:
      return conditional(expression, scope);
    case Form::tuple:
      return Value::tuple(each(expression, scope));
    case Form::object:
      return object(expression, scope);
    case Form::for_tuple:
      return for_tuple(expression, scope);
    case Form::for_object:
      return for_object(expression, scope);
    case Form::text:
      return joined_text(expression, scope);
    case Form::text_for:
      return for_text(expression, scope);
  }
  return {};
}

bool Walker::truth(const Expression& expression, const Scope& scope) {
  return take(to_bool(evaluate(expression, scope)), expression);
}

Number Walker::number(const Expression& expression, const Scope& scope) {
  const Value value = evaluate(expression, scope);
  if (!value.is_sequence() && !value.is_mapping()) require(budget_.spend_on(value), expression);
  Result<Number> converted = to_number(value);
  if (!converted) fail(expression, converted.error().message, runtime_reference_hint(value));
  return *std::move(converted);
}

std::string Walker::text(const Expression& expression, const Scope& scope) {
  const Value value = evaluate(expression, scope);
  Result<std::string> converted = to_text(value);
  if (!converted) {
    fail(expression, converted.error().message,
         value.is_null() ? "" : "join() and jsonencode() make text of one");
  }
  require(budget_.spend_on(value), expression);
  return *std::move(converted);
}

// Both sides are always evaluated, as in Nomad.
Value Walker::binary(const Expression& expression, const Scope& scope) {
  const Operator op = expression.op;
  const Expression& first = *expression.operands[0];
  const Expression& second = *expression.operands[1];
  if (op == Operator::logical_and || op == Operator::logical_or) {
    const bool left = truth(first, scope);
    const bool right = truth(second, scope);
    return Value::boolean(op == Operator::logical_and ? left && right : left || right);
  }
  if (op == Operator::equal || op == Operator::not_equal) {
    const Value left = evaluate(first, scope);
    const Value right = evaluate(second, scope);
    if (!left.is_null() && left.kind() == right.kind()) require(budget_.spend_on(right), expression);
    return Value::boolean((left == right) == (op == Operator::equal));
  }
  const Number left = number(first, scope);
  const Number right = number(second, scope);
  switch (op) {
    case Operator::less:
      return Value::boolean(left < right);
    case Operator::less_equal:
      return Value::boolean(left <= right);
    case Operator::greater:
      return Value::boolean(left > right);
    case Operator::greater_equal:
      return Value::boolean(left >= right);
    default:
      return Value::number(take(calculate(op, left, right), expression));
  }
}

Value Walker::conditional(const Expression& expression, const Scope& scope) {
  const bool condition = truth(*expression.operands[0], scope);
  const Expression& skipped = *expression.operands[condition ? 2 : 1];
  Value chosen = evaluate(*expression.operands[condition ? 1 : 2], scope);
  // Spares a template the work of the branch that it leaves out.
  if (chosen.is_string() && skipped.form == Form::text) return chosen;

  Failure ignored;
  const std::optional<Value> other = attempt(skipped, scope, ignored);
  const std::array types{chosen.type(), other ? other->type() : type_despite_failure(skipped)};
  require(budget_.spend(types[0].weight() + types[1].weight()), expression);
  const std::optional<Type> common = unify(types);
  if (!common) {
    fail(expression, fmt::format("the two results have different types: {} and {}",
                                 types[condition ? 0 : 1].to_string(), types[condition ? 1 : 0].to_string()));
  }
  if (*common == chosen.type()) return chosen;
  require(budget_.spend_on(chosen), expression);
  return take(convert(chosen, *common), expression);
}

Value::Items Walker::each(const Expression& expression, const Scope& scope) {
  Value::Items items;
  items.reserve(expression.operands.size());
  for (const ExpressionRef& operand : expression.operands) {
    items.push_back(evaluate(*operand, scope));
  }
  return items;
}

Value Walker::object(const Expression& expression, const Scope& scope) {
  Value::Members members;
  for (size_t index = 0; index < expression.operands.size(); index += 2) {
    std::string key = text(*expression.operands[index], scope);
    members.insert_or_assign(std::move(key), evaluate(*expression.operands[index + 1], scope));
  }
  return Value::object(std::move(members));
}

Value Walker::joined_text(const Expression& expression, const Scope& scope) {
  std::string joined;
  for (const ExpressionRef& part : expression.operands) {
    joined += text(*part, scope);
  }
  return Value::string(std::move(joined));
}

void Walker::loop(const Expression& expression, const Scope& scope,
                  const std::function<void(const Scope&)>& body) {
  const Expression& source = *expression.operands[0];
  const Value collection = evaluate(source, scope);
  if (!collection.is_sequence() && !collection.is_mapping()) {
    fail(source, fmt::format("expected a list or a map to go through, got {}", collection.describe()),
         runtime_reference_hint(collection));
  }
  const size_t condition = expression.form == Form::for_object ? 3 : 2;
  for_each_element(collection, [&](const Value& key, const Value& value) {
    require(budget_.spend_on(key), expression);
    const Scope keyed = expression.key_name.empty() ? scope : scope.with(expression.key_name, key);
    const Scope inner = keyed.with(expression.name, value);
    if (condition >= expression.operands.size() || truth(*expression.operands[condition], inner)) body(inner);
  });
}

Value Walker::for_tuple(const Expression& expression, const Scope& scope) {
  Value::Items items;
  loop(expression, scope,
       [&](const Scope& inner) { items.push_back(evaluate(*expression.operands[1], inner)); });
  return Value::tuple(std::move(items));
}

Value Walker::for_object(const Expression& expression, const Scope& scope) {
  std::map<std::string, Value::Items> groups;
  loop(expression, scope, [&](const Scope& inner) {
    const std::string key = text(*expression.operands[2], inner);
    Value::Items& group = groups[key];
    if (!group.empty() && !expression.ellipsis) {
      fail(*expression.operands[2], fmt::format("two elements give the key {}", quote(key)),
           "to group their values, put \"...\" after the value");
    }
    group.push_back(evaluate(*expression.operands[1], inner));
  });
  Value::Members members;
  for (auto& [key, group] : groups) {
    members.emplace_hint(members.end(), key,
                         expression.ellipsis ? Value::tuple(std::move(group)) : group.front());
  }
  return Value::object(std::move(members));
}

Value Walker::for_text(const Expression& expression, const Scope& scope) {
  std::string joined;
  loop(expression, scope, [&](const Scope& inner) { joined += text(*expression.operands[1], inner); });
  return Value::string(std::move(joined));
}

}  // namespace berth::hcl
