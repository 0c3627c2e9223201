#include "server/secrets/variables.hpp"

#include "server/namespaces.hpp"

namespace berth::server {
namespace {

VariableOutcome bare_conflict(const Variable& wish) {
  return {true, {.namespace_ = wish.namespace_, .path = wish.path}};
}

bool is_locked_against(const Ref<Variable>& stored, const Variable& wish) {
  return stored && stored->lock && (!wish.lock || wish.lock->id != stored->lock->id);
}

std::optional<VariableOutcome> conflict_with(const Ref<Variable>& stored, const Variable& wish,
                                             std::optional<uint64_t> expected) {
  if (expected && *expected != (stored ? stored->modify_index : 0)) {
    return stored ? VariableOutcome{true, *stored} : bare_conflict(wish);
  }
  if (is_locked_against(stored, wish)) return bare_conflict(wish);
  return std::nullopt;
}

Status check_wish(const Variable& wish) {
  if (Status named = check_namespace_name(wish.namespace_); !named) return named;
  return check_variable(wish);
}

// What `lock` leaves out stays as it was, or takes its default.
void complete_lock(VariableLock& lock, const Ref<Variable>& stored) {
  const VariableLock before =
      stored && stored->lock ? *stored->lock : VariableLock{"", {default_lock_ttl}, {default_lock_delay}};
  if (lock.ttl.length == 0s) lock.ttl = before.ttl;
  if (lock.lock_delay.length == 0s) lock.lock_delay = before.lock_delay;
}

VariableOutcome replace_variable(Edit& edit, const Ref<Variable>& stored, Variable wish) {
  wish.create_index = stored ? stored->create_index : 0;
  wish.create_time = stored ? stored->create_time : Timestamp{};
  if (wish.lock) complete_lock(*wish.lock, stored);
  return {.variable = *edit.put(std::move(wish))};
}

Error holds_no_lock(const Variable& variable) {
  return make_error(ErrorKind::conflict, "the variable {} holds no lock", quote(variable.path));
}

// The stored variable, if it has a lock and `wish` names one.
Result<Ref<Variable>> find_locked(const store::State& state, const Variable& wish) {
  if (!wish.lock || wish.lock->id.empty()) return invalid("the request needs the lock's ID, as Lock.ID");
  Ref<Variable> stored = state.find<Variable>(store::key_of(wish));
  if (!stored) return not_found("variable not found");
  if (!stored->lock) return holds_no_lock(wish);
  return stored;
}

}  // namespace

Result<VariableOutcome> put_variable(Edit& edit, Variable wish, std::optional<uint64_t> expected) {
  if (Status valid = check_wish(wish); !valid) return valid.error();
  if (wish.items.empty()) return invalid("a variable needs at least one entry in Items");
  const Ref<Variable> stored = edit.state().find<Variable>(store::key_of(wish));
  if (auto conflict = conflict_with(stored, wish, expected)) return *std::move(conflict);
  if (wish.lock && !(stored && stored->lock)) {
    return invalid("{}, so a write cannot name one; ?lock-acquire takes it", holds_no_lock(wish).message);
  }
  return replace_variable(edit, stored, std::move(wish));
}

VariableOutcome delete_variable(Edit& edit, const Variable& wish, std::optional<uint64_t> expected) {
  const Ref<Variable> stored = edit.state().find<Variable>(store::key_of(wish));
  if (auto conflict = conflict_with(stored, wish, expected)) return *std::move(conflict);
  if (stored) edit.erase(stored);
  return {};
}

Result<VariableOutcome> acquire_lock(Edit& edit, Variable wish) {
  if (Status valid = check_wish(wish); !valid) return valid.error();
  const Ref<Variable> stored = edit.state().find<Variable>(store::key_of(wish));
  if (is_locked_against(stored, wish)) return bare_conflict(wish);
  if (!wish.lock) wish.lock.emplace();
  if (wish.lock->id.empty()) wish.lock->id = edit.new_id();
  if (stored && wish.items.empty()) wish.items = stored->items;
  return replace_variable(edit, stored, std::move(wish));
}

Result<VariableOutcome> release_lock(Edit& edit, const Variable& wish) {
  if (!wish.items.empty()) return invalid("releasing a lock takes no Items");
  const Result<Ref<Variable>> stored = find_locked(edit.state(), wish);
  if (!stored) return stored.error();
  if (is_locked_against(*stored, wish)) return bare_conflict(wish);
  Variable released = **stored;
  released.lock.reset();
  VariableOutcome outcome = replace_variable(edit, *stored, std::move(released));
  outcome.variable.items = {};
  return outcome;
}

Result<Ref<Variable>> find_held(const store::State& state, const Variable& wish) {
  Result<Ref<Variable>> stored = find_locked(state, wish);
  if (!stored || !is_locked_against(*stored, wish)) return stored;
  return make_error(ErrorKind::conflict, "the lock on {} has another holder", quote(wish.path));
}

}  // namespace berth::server
