#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "hcl/evaluator.hpp"

namespace berth::hcl {

// Thrown by the Walker and caught by the Evaluator, or by try(), can() and conditionals.
struct Failure {
  Range range;
  std::string problem;  // Empty if the cause was reported earlier.
  // Worked out only when the failure is reported, since finding a near name takes time.
  std::function<std::string()> hint;
};

[[noreturn]] void fail(const Expression& at, std::string problem, std::string hint = "");

// Explains why text such as "${attr.cpu.numcores}" cannot be computed with. "" for any other value.
std::string runtime_reference_hint(const Value& value);

// Calls `visit` with the key and value of each element of a sequence or mapping.
void for_each_element(const Value& collection, const std::function<void(const Value&, const Value&)>& visit);

// The recursive part of evaluation. Its depth is that of the expression, which the parser bounds.
class Walker {
 public:
  Walker(Environment& environment, Budget& budget) : environment_(environment), budget_(budget) {}

  Value evaluate(const Expression& expression, const Scope& scope);

 private:
  // No identifier can hide it.
  static constexpr std::string_view splat_item_name = "*";

  static void require(const Status& status, const Expression& at);
  template <class T>
  static T take(Result<T> result, const Expression& at) {
    if (!result) fail(at, result.error().message);
    return *std::move(result);
  }

  // Nothing, with the reason in `failure`, if it fails in a way that may be ignored.
  std::optional<Value> attempt(const Expression& expression, const Scope& scope, Failure& failure);
  Value dispatch(const Expression& expression, const Scope& scope);
  bool truth(const Expression& expression, const Scope& scope);
  Number number(const Expression& expression, const Scope& scope);
  std::string text(const Expression& expression, const Scope& scope);

  Value binary(const Expression& expression, const Scope& scope);
  Value conditional(const Expression& expression, const Scope& scope);
  Value::Items each(const Expression& expression, const Scope& scope);
  Value object(const Expression& expression, const Scope& scope);
  Value joined_text(const Expression& expression, const Scope& scope);
  void loop(const Expression& expression, const Scope& scope, const std::function<void(const Scope&)>& body);
  Value for_tuple(const Expression& expression, const Scope& scope);
  Value for_object(const Expression& expression, const Scope& scope);
  Value for_text(const Expression& expression, const Scope& scope);

  // references.cpp
  Value traversal(const Expression& expression, const Scope& scope);
  Value unbound(const Expression& root, const Expression& whole, const Scope& scope);
  Value step(const Value& subject, const Expression& expression, const Scope& scope);
  Value splat(const Expression& expression, const Scope& scope);

  // calls.cpp
  Value call(const Expression& expression, const Scope& scope);
  Value::Items arguments(const Expression& expression, const Scope& scope);
  Value first_success(const Expression& expression, const Scope& scope);
  Value conversion(const Expression& expression, const Scope& scope);

  Environment& environment_;
  Budget& budget_;
};

}  // namespace berth::hcl
