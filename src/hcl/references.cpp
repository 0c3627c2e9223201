#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "hcl/walker.hpp"

// Names, attributes, indexes and splats.
namespace berth::hcl {
namespace {

bool is_fixed_step(const Expression& expression) {
  return expression.form == Form::attribute ||
         (expression.form == Form::index && expression.operands[1]->form == Form::literal);
}

// The range with the white space on both sides of it.
Range padded(const Range& range) {
  constexpr std::string_view space = " \t\n";
  const std::string_view source = range.source->text();
  const size_t begin = source.substr(0, range.begin).find_last_not_of(space) + 1;
  const size_t end = std::min(source.size(), source.find_first_not_of(space, range.end));
  return {range.source, static_cast<uint32_t>(begin), static_cast<uint32_t>(end)};
}

// The reference as it was written, in ${ }. Nomad keeps the space inside braces that it already has.
std::string runtime_reference(Range reference, const Range& with_space) {
  const std::string_view source = reference.source->text();
  if (source.substr(0, with_space.begin).ends_with("${")) {
    reference.begin = with_space.begin;
    if (source.substr(with_space.end).starts_with('}')) reference.end = with_space.end;
  }
  return fmt::format("${{{}}}", reference.text());
}

[[noreturn]] void fail_for_missing_key(const Value& subject, const std::string& key,
                                       const Expression& expression, const Scope& scope) {
  const std::string_view root = bare_word(*expression.operands[0]);
  if (scope.has_failed(root, key)) throw Failure{expression.range};
  std::string problem =
      fmt::format("{} has no key {}", subject.kind() == Kind::map ? "the map" : "the object", quote(key));
  std::string advice;
  if (root == "var") {
    problem = fmt::format("the variable {} is not declared", quote(key));
    advice = fmt::format("declare it with a block: variable {} {{ }}", quote(key));
  } else if (root == "local") {
    problem = fmt::format("the local value {} is not defined", quote(key));
    advice = "define it in a locals block";
  }
  throw Failure{expression.range, problem, [subject, key, advice] {
                  std::vector<std::string_view> names;
                  for (const auto& [name, member] : subject.members()) {
                    names.emplace_back(name);
                  }
                  const std::string nearest = did_you_mean(key, names);
                  return nearest.empty() ? advice : nearest;
                }};
}

}  // namespace

std::string runtime_reference_hint(const Value& value) {
  if (!value.is_string() || !value.as_string().starts_with("${")) return "";
  return "only a node can resolve this name, so here it is just text; a variable is written var.NAME";
}

Value Walker::traversal(const Expression& expression, const Scope& scope) {
  if (expression.form == Form::index && !is_fixed_step(expression)) {
    return step(evaluate(*expression.operands[0], scope), expression, scope);
  }
  std::vector<const Expression*> steps;
  const Expression* root = &expression;
  for (; is_fixed_step(*root); root = root->operands[0].get()) {
    steps.push_back(root);
  }
  require(budget_.spend(steps.size()), expression);
  const Value* bound = root->form == Form::variable ? scope.find(root->name) : nullptr;
  if (root->form == Form::variable && bound == nullptr) return unbound(*root, expression, scope);
  Value value = bound != nullptr ? *bound : evaluate(*root, scope);
  for (auto next = steps.rbegin(); next != steps.rend(); ++next) {
    value = step(value, **next, scope);
  }
  return value;
}

Value Walker::unbound(const Expression& root, const Expression& whole, const Scope& scope) {
  if (!scope.has_runtime_references()) {
    throw Failure{root.range, fmt::format("the name {} is not known here", quote(root.name)),
                  [scope, name = root.name] {
                    const std::string nearest = did_you_mean(name, scope.names());
                    return nearest.empty() ? "a string needs quotes, and \"${\" in one is written \"$${\""
                                           : nearest;
                  }};
  }
  const Range with_space = padded(whole.range);
  require(budget_.spend_bytes(with_space.text().size()), whole);
  return Value::string(runtime_reference(whole.range, with_space));
}

Value Walker::step(const Value& subject, const Expression& expression, const Scope& scope) {
  const bool dotted = expression.form == Form::attribute;
  if (subject.is_mapping()) {
    const std::string key = dotted ? expression.name : text(*expression.operands[1], scope);
    const Value* member = subject.find(key);
    if (member == nullptr) fail_for_missing_key(subject, key, expression, scope);
    return *member;
  }
  if (dotted) {
    fail(expression,
         fmt::format("cannot take the attribute {} of {}", quote(expression.name), subject.describe()),
         subject.is_sequence() ? "pick an item with [0], or all with [*]" : runtime_reference_hint(subject));
  }
  if (!subject.is_sequence() || subject.kind() == Kind::set) {
    fail(expression, fmt::format("cannot take an index of {}", subject.describe()),
         runtime_reference_hint(subject));
  }
  const Expression& key = *expression.operands[1];
  const int64_t index = take(to_integer(Value::number(number(key, scope))), key);
  const Value::Items& items = subject.items();
  if (index < 0 || index >= std::ssize(items)) {
    fail(key,
         fmt::format("there is no index {} in a list of {}", index, count_of(std::ssize(items), "item")));
  }
  return items[static_cast<size_t>(index)];
}

Value Walker::splat(const Expression& expression, const Scope& scope) {
  const Value subject = evaluate(*expression.operands[0], scope);
  if (subject.is_null()) {
    if (subject.type().is_sequence()) fail(expression, "cannot apply a splat to a list that is null");
    return Value::tuple({});
  }
  const Value sequence = subject.is_sequence() ? subject : Value::tuple({subject});
  Value::Items items;
  for (const Value& item : sequence.items()) {
    items.push_back(evaluate(*expression.operands[1], scope.with(std::string(splat_item_name), item)));
  }
  Value result = Value::tuple(std::move(items));
  if (sequence.kind() == Kind::tuple) return result;
  require(budget_.admit(result), expression);
  require(budget_.spend_on(result), expression);
  return take(convert(result, Type::list(Type::any())), expression);
}

}  // namespace berth::hcl
