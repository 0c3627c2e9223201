#include <array>

#include "api/listing.hpp"
#include "api/resource_routes.hpp"
#include "base/projection.hpp"
#include "server/secrets/lock_timers.hpp"
#include "server/secrets/variables.hpp"

namespace berth::api {
namespace {

using server::Context;
using server::VariableOutcome;
using store::State;

constexpr auto lock_operations =
    std::to_array<std::string_view>({"lock-acquire", "lock-renew", "lock-release"});

// A lock's ID is the key to it, so it is only for those who could have taken it.
template <class Shown>
Shown without_foreign_lock(const Call& call, Shown variable) {
  if (variable.lock && !call.may("variables:write", variable.namespace_, variable.path))
    variable.lock->id.clear();
  return variable;
}

void list_variables(const Context& context, const Call& call) {
  const std::string space = namespace_of(call);
  const std::string prefix = call.text("prefix");
  serve_read(context, call, {store::variables_below(space, prefix)}, [=, &context](const State& state) {
    std::vector<Ref<Variable>> found = state.table<Variable>().with_prefix(
        space == all_namespaces ? "" : store::variable_key(space, prefix));
    std::erase_if(found, [&](const Ref<Variable>& variable) {
      return !variable->path.starts_with(prefix) ||
             !call.may("variables:list", variable->namespace_, variable->path);
    });
    for (Ref<Variable>& variable : found) {
      if (variable->lock) variable = share(without_foreign_lock(call, *variable));
    }
    const auto position = [](const Ref<Variable>& variable) {
      return variable->namespace_ + '.' + variable->path;
    };
    // A filter sees no items either, or it could be used to guess them.
    const auto write = [](JsonWriter& out, const Ref<Variable>& variable) {
      write_json(out, project<VariableStub>(*variable));
    };
    return answer_list(context.executor, index_of_table<Variable>(state), std::move(found),
                       {position, write, write});
  });
}

void read_variable(const Context& context, const Call& call) {
  const std::string key = store::variable_key(namespace_of(call), call.id());
  serve_read(context, call, {store::topic<Variable>(key)}, [call, key](const State& state) {
    const Ref<Variable> variable = state.find<Variable>(key);
    if (!variable) return refuse(index_of_table<Variable>(state), not_found("variable not found"));
    return answer_object(variable->lock ? share(without_foreign_lock(call, *variable)) : variable);
  });
}

Result<std::optional<uint64_t>> expected_index(const Call& call) {
  if (call.text("cas").empty()) return std::optional<uint64_t>();
  const Result<int64_t> index = call.integer("cas");
  if (!index) return index.error();
  if (*index < 0) return invalid("the parameter cas cannot be negative");
  return std::optional<uint64_t>(*index);
}

// "" if the request is a plain write.
Result<std::string_view> lock_operation_of(const Call& call) {
  std::string_view chosen;
  for (const std::string_view operation : lock_operations) {
    if (!call.has(operation)) continue;
    if (!chosen.empty() || !call.text("cas").empty()) {
      return invalid("{} cannot be combined with {}", operation, chosen.empty() ? "cas" : chosen);
    }
    chosen = operation;
  }
  return chosen;
}

Result<Variable> variable_of(const Call& call) {
  Result<Variable> variable = call.request().body.empty() ? Variable() : parse_variable(call.request().body);
  if (!variable) return variable;
  variable->path = call.id();
  if (variable->namespace_.empty()) variable->namespace_ = namespace_of(call);
  return variable;
}

// A conflict or a lock answers with the stored items, which the right to write does not cover.
Result<Outcome> outcome_of(const Call& call, Result<VariableOutcome> outcome) {
  if (!outcome) return outcome.error();
  Variable& shown = outcome->variable;
  if (!call.may("variables:read", shown.namespace_, shown.path)) shown.items = {};
  return Outcome{outcome->conflict ? 409 : 200, to_json(without_foreign_lock(call, std::move(shown)))};
}

Result<Outcome> renew_lock(server::Server& server, const Variable& wish) {
  const Result<Ref<Variable>> held = server::find_held(server.context().state(), wish);
  if (!held) return held.error();
  server.lock_timers().renew(**held);
  return Outcome{.json = to_json(project<VariableStub>(**held))};
}

void write_variable(server::Server& server, const Call& call) {
  const auto expected = expected_index(call);
  if (!expected) return call.fail(expected.error());
  const Result<std::string_view> operation = lock_operation_of(call);
  if (!operation) return call.fail(operation.error());
  const Result<Variable> wish = variable_of(call);
  if (!wish) return call.fail(wish.error());
  call.note_object(wish->path, wish->namespace_);
  serve_outcome(server.context(), call, [&](server::Edit& edit) {
    if (*operation == "lock-acquire") return outcome_of(call, server::acquire_lock(edit, *wish));
    if (*operation == "lock-release") return outcome_of(call, server::release_lock(edit, *wish));
    if (*operation == "lock-renew") return renew_lock(server, *wish);
    return outcome_of(call, server::put_variable(edit, *wish, *expected));
  });
}

void purge_variable(const Context& context, const Call& call) {
  const auto expected = expected_index(call);
  if (!expected) return call.fail(expected.error());
  if (namespace_of(call) == all_namespaces)
    return call.fail(invalid("a variable is purged from one namespace, not from \"*\""));
  serve_outcome(context, call, [&](server::Edit& edit) -> Result<Outcome> {
    const VariableOutcome outcome =
        server::delete_variable(edit, {.namespace_ = namespace_of(call), .path = call.id()}, *expected);
    return outcome.conflict ? outcome_of(call, outcome) : Outcome{.status = 204};
  });
}

void refuse_missing_path(const Call& call) {
  call.fail(invalid("the variable's path is missing"));
}

}  // namespace

Routes variable_routes(server::Server& server) {
  const Context& context = server.context();
  return {
      {Verb::get, "/v1/vars", "caller", with(context, list_variables)},
      {Verb::get, "/v1/var/{id}", "variables:read", with(context, read_variable)},
      {Verb::put, "/v1/var/{id}", "variables:write",
       [&server](const Call& call) { write_variable(server, call); }},
      {Verb::remove, "/v1/var/{id}", "variables:destroy", with(context, purge_variable)},
      {Verb::get, "/v1/var/", "variables:read", refuse_missing_path},
      {Verb::put, "/v1/var/", "variables:write", refuse_missing_path},
      {Verb::remove, "/v1/var/", "variables:destroy", refuse_missing_path},
  };
}

}  // namespace berth::api
