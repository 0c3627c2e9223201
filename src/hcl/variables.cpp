#include "hcl/variables.hpp"

#include <memory>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "hcl/body_check.hpp"
#include "hcl/json_parser.hpp"
#include "hcl/locals.hpp"
#include "hcl/parser.hpp"

namespace berth::hcl {
namespace {

struct Variable {
  std::string name;
  Range declared_at;
  // As declared, or else that of the default. With neither, text from outside stays text.
  std::optional<Type> type;
  bool sensitive = false;
  const Block* block = nullptr;  // Null in a `variables` block.
  std::optional<Value> value;
  Range set_at;
  bool failed = false;
};

const Expression* find_call(const Expression& expression) {
  if (expression.form == Form::call) return &expression;
  for (const ExpressionRef& operand : expression.operands) {
    if (const Expression* call = find_call(*operand)) return call;
  }
  return nullptr;
}

class VariableBinder {
 public:
  VariableBinder(Evaluator& evaluator, bool strict)
      : evaluator_(evaluator), diagnostics_(evaluator.diagnostics()), strict_(strict) {}

  void declare_one(const Block& block) {
    if (!check_label_count(block, 1, diagnostics_)) return;
    Variable* variable = add(block.labels.front().text, block.labels.front().range);
    if (variable == nullptr) return;
    variable->block = &block;
    const bool attributes_known =
        check_attributes(block, {"default", "description", "sensitive", "type"}, diagnostics_);
    variable->failed = !check_blocks(block, {"validation"}, diagnostics_) || !attributes_known;
    if (const Attribute* description = block.body.find_attribute("description")) {
      evaluator_.evaluate_as(*description->expression, Scope(), Type::string());
    }
    if (const Attribute* sensitive = block.body.find_attribute("sensitive")) {
      variable->sensitive =
          evaluator_.evaluate_as(*sensitive->expression, Scope(), Type::boolean()) != Value::boolean(false);
    }
    if (const Attribute* type = block.body.find_attribute("type")) {
      variable->type = parse_type(*type->expression, diagnostics_);
      variable->failed = variable->failed || !variable->type;
    }
    if (const Attribute* fallback = block.body.find_attribute("default"))
      set_default(*variable, *fallback->expression);
  }

  void declare_many(const Block& block) {
    check_label_count(block, 0, diagnostics_);
    check_blocks(block, {}, diagnostics_);
    for (const Attribute& attribute : block.body.attributes) {
      if (Variable* variable = add(attribute.name, attribute.name_range))
        set_default(*variable, *attribute.expression);
    }
  }

  void set_from_environment(const std::string& name, const std::string& text) {
    const auto found = variables_.find(name);
    if (found != variables_.end()) set_from_text(found->second, "NOMAD_VAR_" + name, text);
  }

  void set_from_file(const VariableFile& file) {
    Diagnostics found;
    const std::vector<Attribute> settings = read_settings(load_source(file.name, file.bytes, found), found);
    for (const Diagnostic& diagnostic : found) {
      report(diagnostics_, diagnostic);
    }
    input_lost_ = input_lost_ || has_errors(found);
    for (const Attribute& setting : settings) {
      if (Variable* variable = find(setting.name, setting.name_range)) set(*variable, *setting.expression);
    }
  }

  void set_from_flag(const std::string& flag) {
    const size_t equals = flag.find('=');
    const std::string name = flag.substr(0, equals);
    if (equals == std::string::npos) {
      report(diagnostics_, {.problem = fmt::format("-var {} gives no value", quote(name)),
                            .hint = "write -var name=value"});
      input_lost_ = true;
    } else if (Variable* variable = find(name, {})) {
      set_from_text(*variable, "-var " + name, flag.substr(equals + 1));
    }
  }

  Scope bind() {
    Value::Members values;
    std::vector<std::string> failed;
    for (auto& [name, variable] : variables_) {
      if (!variable.value && !variable.failed && !input_lost_) {
        report(diagnostics_,
               error_at(variable.declared_at, fmt::format("the variable {} has no value", quote(name)),
                        fmt::format("give it a default, or set it with -var {0}=..., -var-file or "
                                    "NOMAD_VAR_{0}",
                                    name)));
      }
      if (variable.value && !variable.failed) {
        validate(variable, *variable.value);
        values.emplace(name, *variable.value);
      } else {
        failed.push_back(name);
      }
    }
    return Scope()
        .with_runtime_references()
        .with("var", Value::object(std::move(values)))
        .with_failed("var", std::move(failed));
  }

 private:
  Variable* add(const std::string& name, const Range& range) {
    const auto [found, added] = variables_.emplace(name, Variable{name, range});
    if (added) return &found->second;
    report(diagnostics_, error_at(range, fmt::format("the variable {} is declared twice", quote(name)),
                                  fmt::format("it is first declared on line {}",
                                              found->second.declared_at.position().line)));
    return nullptr;
  }

  Variable* find(const std::string& name, const Range& range) {
    if (const auto found = variables_.find(name); found != variables_.end()) return &found->second;
    if (!strict_ || ++undeclared_ > max_diagnostics) return nullptr;
    std::vector<std::string_view> names;
    for (const auto& [declared, variable] : variables_) {
      names.emplace_back(declared);
    }
    const std::string nearest = did_you_mean(name, names);
    report(diagnostics_,
           error_at(range, fmt::format("the variable {} is set but the job does not declare it", quote(name)),
                    nearest.empty() ? "declare it, or pass -hcl2-strict=false" : nearest));
    return nullptr;
  }

  static std::vector<Attribute> read_settings(const SourceRef& source, Diagnostics& diagnostics) {
    if (!source) return {};
    if (!source->name().ends_with(".json") && !trim(source->text()).starts_with('{')) {
      const Body body = parse(source, diagnostics);
      for (const Block& block : body.blocks) {
        report(diagnostics,
               error_at(block.type_range, "a variable file cannot hold blocks", "write name = value"));
      }
      return body.attributes;
    }
    const ExpressionRef root = parse_json(source, diagnostics);
    if (!root) return {};
    if (root->form != Form::object) {
      report(diagnostics, error_at(root->range, "expected a JSON object of names and values"));
      return {};
    }
    std::vector<Attribute> settings;
    for (size_t index = 0; index < root->operands.size(); index += 2) {
      const Expression& key = *root->operands[index];
      const bool is_comment = key.value.as_string() == "//";
      if (!is_comment) settings.push_back({key.value.as_string(), key.range, root->operands[index + 1]});
    }
    return settings;
  }

  void set_default(Variable& variable, const Expression& expression) {
    set(variable, expression);
    if (!variable.type && variable.value) variable.type = variable.value->type();
  }

  // Text for a string or a number is taken as it is. For any other type it is an expression.
  void set_from_text(Variable& variable, std::string origin, const std::string& text) {
    const Kind kind = variable.type ? variable.type->kind() : Kind::string;
    Diagnostics found;
    ExpressionRef expression;
    if (kind != Kind::string && kind != Kind::number)
      expression = parse_expression(load_source(origin, text, found), found);
    // Where any type will do, what is not a list, an object or a literal is text.
    const bool structured =
        expression && (expression->form == Form::literal || expression->form == Form::tuple ||
                       expression->form == Form::object || expression->form == Form::unary);
    if (kind == Kind::string || kind == Kind::number || (kind == Kind::any && !structured)) {
      const auto source = std::make_shared<const Source>(std::move(origin), "");
      return set(variable, *make_literal(Value::string(text), {source}));
    }
    if (expression) return set(variable, *expression);
    variable.failed = true;
    for (const Diagnostic& diagnostic : found) {
      complain(variable, diagnostic);
    }
  }

  void set(Variable& variable, const Expression& expression) {
    variable.set_at = expression.range;
    variable.value = evaluate(variable, expression);
    variable.failed = variable.failed || !variable.value;
  }

  std::optional<Value> evaluate(const Variable& variable, const Expression& expression) {
    if (const Expression* call = find_call(expression)) {
      complain(variable, error_at(call->range, "a variable's value cannot call functions",
                                  "compute it in a locals block"));
      return std::nullopt;
    }
    const std::optional<Value> value = evaluate_discreetly(variable, expression, Scope(), Type::any());
    if (!value) return std::nullopt;
    const Type type = variable.type.value_or(Type::any());
    Result<Value> converted = convert(*value, type);
    if (converted) {
      return evaluator_.check(evaluator_.budget().admit(*converted), expression.range)
                 ? std::optional(*converted)
                 : std::nullopt;
    }
    complain(variable, error_at(expression.range,
                                fmt::format("the variable {} has the type {}: {}", quote(variable.name),
                                            type.to_string(), converted.error().message)));
    return std::nullopt;
  }

  std::optional<Value> evaluate_discreetly(const Variable& variable, const Expression& expression,
                                           const Scope& scope, const Type& type) {
    const size_t earlier = diagnostics_.size();
    std::optional<Value> value = evaluator_.evaluate_as(expression, scope, type);
    for (size_t index = earlier; index < diagnostics_.size(); ++index) {
      conceal(variable, diagnostics_[index]);
    }
    return value;
  }

  static void conceal(const Variable& variable, Diagnostic& diagnostic) {
    if (!variable.sensitive) return;
    diagnostic = {diagnostic.at,
                  fmt::format("the value of the sensitive variable {} is not valid", quote(variable.name))};
  }

  void complain(const Variable& variable, Diagnostic diagnostic) {
    conceal(variable, diagnostic);
    report(diagnostics_, std::move(diagnostic));
  }

  void validate(const Variable& variable, const Value& value) {
    if (variable.block == nullptr) return;
    const Scope scope = Scope().with("var", Value::object({{variable.name, value}}));
    for (const Block& rule : variable.block->body.blocks) {
      check_label_count(rule, 0, diagnostics_);
      check_blocks(rule, {}, diagnostics_);
      if (!check_attributes(rule, {"condition", "error_message"}, diagnostics_)) continue;
      const Attribute* condition = require_attribute(rule, "condition", diagnostics_);
      const Attribute* message = require_attribute(rule, "error_message", diagnostics_);
      if (condition != nullptr && message != nullptr) apply_rule(variable, *condition, *message, scope);
    }
  }

  void apply_rule(const Variable& variable, const Attribute& condition, const Attribute& message,
                  const Scope& scope) {
    const std::optional<Value> holds =
        evaluate_discreetly(variable, *condition.expression, scope, Type::boolean());
    if (!holds || *holds == Value::boolean(true)) return;
    const std::optional<Value> text =
        evaluator_.evaluate_as(*message.expression, variable.sensitive ? Scope() : scope, Type::string());
    constexpr size_t longest_message = 1000;
    Diagnostic refusal =
        error_at(variable.set_at,
                 fmt::format("the variable {} is not valid: {}", quote(variable.name),
                             text && text->is_string() ? trim(text->as_string()).substr(0, longest_message)
                                                       : "its condition is false"),
                 fmt::format("the rule is at {}:{}", condition.name_range.position().file,
                             condition.name_range.position().line));
    if (variable.sensitive) refusal.source_line.clear();
    report(diagnostics_, std::move(refusal));
  }

  Evaluator& evaluator_;
  Diagnostics& diagnostics_;
  bool strict_;
  std::map<std::string, Variable> variables_;
  size_t undeclared_ = 0;
  bool input_lost_ = false;  // An input could not be read, so a variable may only seem to be unset.
};

}  // namespace

bool is_variable_block(std::string_view type) {
  return type == "variable" || type == "variables" || type == "locals";
}

Scope bind_variables(const Body& file, const VariableInputs& inputs, Evaluator& evaluator) {
  VariableBinder binder(evaluator, inputs.strict);
  for (const Block& block : file.blocks) {
    if (block.type == "variable") binder.declare_one(block);
    if (block.type == "variables") binder.declare_many(block);
  }
  for (const auto& [name, text] : inputs.environment) {
    binder.set_from_environment(name, text);
  }
  for (const VariableFile& input : inputs.files) {
    binder.set_from_file(input);
  }
  for (const std::string& flag : inputs.flags) {
    binder.set_from_flag(flag);
  }
  return bind_locals(file, binder.bind(), evaluator);
}

}  // namespace berth::hcl
