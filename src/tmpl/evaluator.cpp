#include "tmpl/evaluator.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "base/glob.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "tmpl/strings.hpp"

// What fails is kept in functions of its own, since the recursive ones must have small frames.
namespace berth::tmpl {
namespace {

[[noreturn, gnu::noinline]] void fail_about(std::string_view written, std::string_view problem) {
  fail(fmt::format("{} {}", quote(written), problem));
}

[[gnu::noinline]] void check_argument_count(std::string_view name, std::string_view parameters,
                                            size_t given) {
  const bool repeats = parameters.ends_with('*');
  const size_t needed = parameters.size() - (repeats ? 2 : 0);
  if (repeats ? given >= needed : given == needed) return;
  fail(fmt::format("{} takes {}{}, not {}", name, repeats ? "at least " : "",
                   count_of(static_cast<int64_t>(needed), "argument"), given));
}

char parameter_at(std::string_view parameters, size_t index) {
  return parameters[std::min(index, without_suffix(parameters, "*").size() - 1)];
}

const Type& type_of_parameter(char letter) {
  constexpr std::array known{&types::any,    &types::boolean, &types::float64, &types::int_,
                             &types::string, &types::list,    &types::dict,    &types::strings};
  return *known[std::string_view("abfislmw").find(letter)];
}

// A literal number takes the type that the function wants, if it can do so without loss.
Value adapt_constant(const Value& constant, char parameter) {
  if (parameter == 'f' && constant.is_whole()) return Value::floating(constant.as_float());
  if (parameter != 'i' || constant.kind() != Kind::floating) return constant;
  const double number = constant.as_float();
  return std::trunc(number) == number && std::abs(number) < 0x1p63
             ? Value::integer(static_cast<int64_t>(number))
             : constant;
}

[[gnu::noinline]] void add_argument(Call& call, char parameter, Value value, std::string_view written) {
  const Type& wanted = type_of_parameter(parameter);
  if (value.is(types::no_value) && wanted.element != nullptr) value = Value::zero(wanted);
  if (value.kind() == Kind::string) call.heap().spend_on_text(value.size());
  // Few calls have many, and those could pile up in a recursion.
  if (constexpr size_t uncharged = 64; call.size() >= uncharged) call.heap().allocate(2 * sizeof(Value));
  call.add(value, written);
  const bool is_same_list =
      wanted.kind == Kind::list && value.kind() == Kind::list && value.type().element == wanted.element;
  if (parameter != 'a' && !value.is(wanted) && !is_same_list) call.refuse_type(call.size() - 1, wanted.name);
}

[[gnu::noinline]] Value run_once(const Function& function, Call& call) {
  std::string key(call.name());
  for (const Value& argument : call.from(0)) {
    if (argument.kind() > Kind::string) return function.run(call);
    key += fmt::format(" {} {} ", argument.type().name, argument.as_unsigned());
    if (argument.kind() == Kind::string) key += argument.as_string();
  }
  call.heap().spend(4);
  std::map<std::string, Value>& remembered = call.session().remembered;
  if (const auto found = remembered.find(key); found != remembered.end()) return found->second;
  call.heap().allocate(key.size() + sizeof(*remembered.begin()));
  return remembered[key] = function.run(call);
}

const Function* find_method(const Type& type, std::string_view name) {
  const auto found = std::ranges::find(type.methods, name, &Function::names);
  return found == type.methods.end() ? nullptr : &*found;
}

[[noreturn]] void fail_for_field(const Type& type, std::string_view name) {
  std::vector<std::string_view> names;
  for (const Field& field : type.fields) {
    if (is_exported(field)) names.push_back(field.name);
  }
  for (const Function& method : type.methods) {
    names.push_back(method.names);
  }
  fail(fmt::format("the type {} has no field {}", type.name, quote(name)), did_you_mean(name, names));
}

}  // namespace

Evaluator::Level::Level(Evaluator& evaluator) : depth_(evaluator.depth_) {
  if (depth_ == max_depth) {
    fail(fmt::format("templates and blocks call each other deeper than the limit of {} levels", max_depth));
  }
  ++depth_;
}

Value& Evaluator::variable(uint32_t number) {
  const auto found = std::find_if(variables_.rbegin(), variables_.rend(),
                                  [&](const Variable& variable) { return variable.number == number; });
  if (found == variables_.rend()) fail("the variable was never declared", "declare it with \":=\"");
  session_.heap.spend(static_cast<uint64_t>(found - variables_.rbegin()) / 32);
  return found->value;
}

Value Evaluator::evaluate(const Pipeline& pipeline, const Value& dot) {
  Arguments arguments;
  for (const Command& command : pipeline.commands) {
    arguments.terms = std::span(command).subspan(1);
    const Value value = evaluate_term(command.front(), dot, arguments);
    arguments.piped = value.is_none() ? Value() : value;
    const std::string_view last = command.back().text;
    arguments.piped_text = {pipeline.commands.front().front().text.data(), last.data() + last.size()};
  }
  const Value result = arguments.piped.value_or(Value());
  for (const uint32_t number : pipeline.variables) {
    pipeline.assigns ? void(variable(number) = result) : variables_.push_back({number, result});
  }
  return result;
}

// The arguments go to the last field, or to the operand if it has no fields.
Value Evaluator::evaluate_term(const Term& term, const Value& dot, const Arguments& arguments) {
  static constexpr Arguments no_arguments{};
  Value value = evaluate_operand(term, dot, term.fields.empty() ? arguments : no_arguments);
  for (const std::string_view& name : term.fields) {
    place_ = name;
    const Arguments& given = &name == &term.fields.back() ? arguments : no_arguments;
    if (const Function* method = value.is_nil() ? nullptr : find_method(value.type(), name)) {
      value = call(*method, name, value, dot, given);
      continue;
    }
    const bool has_owner = !value.is_none();
    value = read_field(value, name);
    if (given.size() > 0 && has_owner) fail_about(name, "is not a method, and takes no arguments");
  }
  return value;
}

Value Evaluator::evaluate_operand(const Term& term, const Value& dot, const Arguments& arguments) {
  place_ = term.text;
  session_.heap.spend(1);
  if (term.form == Term::Form::function) {
    if (term.name == "and" || term.name == "or") return choose(term, dot, arguments);
    check_allowed(term);
    return call(*term.function, term.name, {}, dot, arguments);
  }
  if (arguments.size() > 0) fail_about(term.text, "is not a function, and takes no arguments");
  switch (term.form) {
    case Term::Form::nil:
      fail("nil can only be an argument");
    case Term::Form::constant:
      if (term.constant.is(types::uint64)) fail_about(term.text, "is too large for an int");
      return term.constant;
    case Term::Form::variable:
      return variable(term.variable);
    case Term::Form::pipeline: {
      const Level level(*this);
      return evaluate(*term.pipeline, dot);
    }
    default:
      return dot;
  }
}

Value Evaluator::evaluate_argument(const Term& term, const Value& dot, char parameter) {
  session_.heap.spend(1);
  if (term.form == Term::Form::nil) return {};
  if (term.form == Term::Form::constant && parameter != 'a') return adapt_constant(term.constant, parameter);
  return evaluate_term(term, dot, {});
}

[[gnu::noinline]] Value Evaluator::read_field(const Value& owner, std::string_view name) {
  session_.heap.spend(1 + name.size() / bytes_per_step);
  const Type& type = owner.type();
  const bool is_strict = session_.inputs.error_on_missing_key;
  if (owner.is(types::no_value) && !is_strict) return {};
  if (owner.is_none() || (type.pointer && owner.is_nil())) {
    fail(fmt::format("cannot read {}, since what comes before it has no value", quote(name)));
  }
  if (type.kind == Kind::map && type.key->kind != Kind::integer) {
    if (const Value* member = owner.find(name)) return member->is_none() ? Value::zero(types::any) : *member;
    if (is_strict) fail(fmt::format("the map has no entry for key {}", quote(name)));
    return Value::zero(*type.element);
  }
  const size_t index = field_index(type, name);
  if (index == type.fields.size() || !is_exported(type.fields[index])) fail_for_field(type, name);
  return owner.field(index);
}

// `and` and `or` evaluate no more than they need.
Value Evaluator::choose(const Term& term, const Value& dot, const Arguments& arguments) {
  check_argument_count(term.name, term.function->parameters, arguments.size());
  Value value;
  for (const Term& argument : arguments.terms) {
    value = evaluate_argument(argument, dot, 'a');
    if (value.is_true() == (term.name == "or")) return value;
  }
  return arguments.piped.value_or(value);
}

Value Evaluator::call(const Function& function, std::string_view name, const Value& self, const Value& dot,
                      const Arguments& arguments) {
  session_.heap.spend(2);
  check_argument_count(name, function.parameters, arguments.size());
  Call call(session_, name, self);
  for (const Term& term : arguments.terms) {
    const char parameter = parameter_at(function.parameters, call.size());
    const Value value = evaluate_argument(term, dot, parameter);
    place_ = term.text;
    add_argument(call, parameter, value, term.text);
  }
  place_ = name;
  if (arguments.piped) {
    add_argument(call, parameter_at(function.parameters, call.size()), *arguments.piped,
                 arguments.piped_text);
  }
  return function.remembered ? run_once(function, call) : function.run(call);
}

[[gnu::noinline]] void Evaluator::check_allowed(const Term& term) {
  if (is_builtin(*term.function) || allowed_.contains(term.name)) return;
  for (const std::string& glob : session_.inputs.denied_functions) {
    if (!matches_glob(glob, term.name)) continue;
    fail(fmt::format("function {} is disabled on this node", quote(term.name)),
         "see function_denylist in the client's template block");
  }
  if (term.function->run == nullptr) throw not_supported(term.name);
  allowed_.insert(term.name);
}

}  // namespace berth::tmpl
