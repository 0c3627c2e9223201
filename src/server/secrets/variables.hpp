#pragma once

#include <optional>
#include <string>

#include "server/edit.hpp"

// Operations on variables. Each takes the variable of a request, with its namespace and path filled in.
namespace berth::server {

struct VariableOutcome {
  // With a conflict nothing has changed. The variable is then the stored one if an index did not match,
  // and has only its name if there is none or a lock is in the way.
  bool conflict = false;
  Variable variable;
};

// `expected` is the modify index that the stored variable must have, or 0 if there must be none.
Result<VariableOutcome> put_variable(Edit& edit, Variable wish, std::optional<uint64_t> expected);
VariableOutcome delete_variable(Edit& edit, const Variable& wish, std::optional<uint64_t> expected);

Result<VariableOutcome> acquire_lock(Edit& edit, Variable wish);
Result<VariableOutcome> release_lock(Edit& edit, const Variable& wish);

// The stored variable, if `wish` names its lock.
Result<Ref<Variable>> find_held(const store::State& state, const Variable& wish);

}  // namespace berth::server
