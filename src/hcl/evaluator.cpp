#include "hcl/evaluator.hpp"

#include <algorithm>
#include <utility>

#include "hcl/walker.hpp"

namespace berth::hcl {
namespace {

// An expression in a dynamic block fails once for each element, and once is enough to say so.
bool is_news(const Failure& failure, const Diagnostics& diagnostics) {
  const auto errors = std::ranges::count(diagnostics, Severity::error, &Diagnostic::severity);
  if (failure.problem.empty() || static_cast<size_t>(errors) >= max_diagnostics) return false;
  const SourcePos position = failure.range.position();
  return std::ranges::none_of(diagnostics, [&](const Diagnostic& earlier) {
    return earlier.severity == Severity::error && earlier.at == position;
  });
}

}  // namespace

std::optional<Value> Evaluator::evaluate(const Expression& expression, const Scope& scope) {
  if (!check(budget_.spend(0), expression.range)) return std::nullopt;
  try {
    Value value = Walker(environment_, budget_).evaluate(expression, scope);
    if (check(budget_.spend_on(value), expression.range)) return value;
  } catch (const Failure& failure) {
    constexpr uint64_t work_per_failure = 200;
    if (budget_.exhausted()) {
      check(budget_.spend(0), failure.range);
      return std::nullopt;
    }
    if (is_news(failure, diagnostics_)) {
      report(diagnostics_, error_at(failure.range, failure.problem, failure.hint()));
    }
    check(budget_.spend(work_per_failure), failure.range);
  }
  return std::nullopt;
}

std::optional<Value> Evaluator::evaluate_as(const Expression& expression, const Scope& scope,
                                            const Type& type) {
  const std::optional<Value> value = evaluate(expression, scope);
  if (!value) return std::nullopt;
  Result<Value> converted = convert(*value, type);
  if (!converted) {
    report(diagnostics_,
           error_at(expression.range, converted.error().message, runtime_reference_hint(*value)));
    return std::nullopt;
  }
  if (!check(budget_.admit(*converted), expression.range)) return std::nullopt;
  return *std::move(converted);
}

bool Evaluator::check(const Status& status, const Range& range) {
  if (status) return true;
  const bool is_limit = budget_.exhausted() && status.error().kind == ErrorKind::too_large;
  if (!is_limit || !std::exchange(limit_reported_, true))
    report(diagnostics_, error_at(range, status.error().message));
  return false;
}

}  // namespace berth::hcl
