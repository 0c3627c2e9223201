#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.hpp"
#include "hcl/budget.hpp"
#include "hcl/environment.hpp"
#include "hcl/syntax.hpp"
#include "hcl/value.hpp"

namespace berth::hcl {

// The names that an expression can see. Immutable and cheap to copy.
class Scope {
 public:
  // A scope in which an unknown name is an error.
  Scope() = default;

  // In the result, a reference that starts with an unknown name is left for the node to resolve:
  // `attr.cpu.arch` evaluates to the string "${attr.cpu.arch}".
  Scope with_runtime_references() const;
  Scope with(std::string name, Value value) const;
  // `root.name` exists but has no value, for a reason that was reported. Using it fails in silence.
  Scope with_failed(std::string_view root, std::vector<std::string> names) const;

  const Value* find(std::string_view name) const;
  bool has_failed(std::string_view root, std::string_view name) const;
  bool has_runtime_references() const { return runtime_references_; }
  std::vector<std::string_view> names() const;

 private:
  struct Binding;

  std::shared_ptr<const Binding> innermost_;
  bool runtime_references_ = false;
};

// Evaluates the expressions of one file against one budget, with Nomad's functions. Errors are added to
// `diagnostics`, which like `environment` must outlive it.
class Evaluator {
 public:
  Evaluator(Environment& environment, Diagnostics& diagnostics, Budget budget = Budget())
      : environment_(environment), diagnostics_(diagnostics), budget_(std::move(budget)) {}

  // Nothing after an error, and then `diagnostics` says why. The budget covers a walk over the result.
  std::optional<Value> evaluate(const Expression& expression, const Scope& scope);
  // The same, then convert(). The result may be null.
  std::optional<Value> evaluate_as(const Expression& expression, const Scope& scope, const Type& type);

  // Whether `status` is ok. If not, reports it at `range`; a passed limit is reported only once.
  bool check(const Status& status, const Range& range);

  Diagnostics& diagnostics() { return diagnostics_; }
  Budget& budget() { return budget_; }

 private:
  Environment& environment_;
  Diagnostics& diagnostics_;
  Budget budget_;
  bool limit_reported_ = false;
};

// Reads a type constraint such as `list(object({ name = string }))`.
std::optional<Type> parse_type(const Expression& expression, Diagnostics& diagnostics);

}  // namespace berth::hcl
