#include <array>

#include <fmt/core.h>

#include "netaddr/template.hpp"
#include "tmpl/lookups/asking.hpp"
#include "tmpl/strings.hpp"

// What a template reads of its task, its node and itself.
namespace berth::tmpl {
namespace {

// Those that describe the task and its node.
bool is_public_variable(std::string_view name) {
  if (name.starts_with("NOMAD_")) return !name.starts_with("NOMAD_TOKEN");
  return name.starts_with("node.") || name.starts_with("attr.") || name.starts_with("meta.");
}

Value read_environment(Call& call) {
  if (!is_public_variable(call.text(0))) call.session().may_hold_secret = true;
  if (const Ref<StringMap>& environment = call.session().inputs.environment) {
    const auto found = environment->find(call.text(0));
    if (found != environment->end()) return Value::view(found->second);
  }
  return call.size() > 1 ? call[1] : Value::view("");
}

Value require_environment(Call& call) {
  const Value value = read_environment(call);
  if (!value.is_true()) call.refuse(0, "is not set in the environment, or is empty");
  return value;
}

Value read_file(Call& call) {
  if (call.text(0).empty()) return call[0];
  Question question(call, {Source::file, std::string(call.text(0))});
  if (!question.is_found()) question.wait();
  return Value::view(question.is_found() ? question.body() : "");
}

Value find_address(Call& call) {
  static const netaddr::Interfaces no_interfaces;
  const std::string_view pipeline = join_texts(call.heap(), call.from(0), " ").as_string();
  // Each word may be a function that compiles a pattern and sorts every address.
  const bool has_loop = pipeline.find("range") != std::string_view::npos;
  call.heap().spend(pipeline.size() * 500 + (has_loop ? max_steps / 10 : 0));
  const Ref<netaddr::Interfaces>& interfaces = call.session().inputs.interfaces;
  Result<std::string> address =
      netaddr::expand(fmt::format("{{{{ {} }}}}", pipeline), interfaces ? *interfaces : no_interfaces);
  if (address) return call.string(*std::move(address));
  // The reason may quote the argument, which is safe only if the template spells it out.
  if (call.size() == 1 && call.is_literal(0)) fail("sockaddr: " + address.error().message);
  fail("sockaddr: the arguments are not a valid go-sockaddr template");
}

Value execute_template(Call& call) {
  call.expect_at_most(2);
  return call.session().run_template(call.text(0), call.size() > 1 && !call[1].is_none() ? call[1] : Value());
}

Value fail_on_purpose(Call& call) {
  fail(fmt::format("the template failed with {}", call.written(0)));
}

// The receiver of each method is a record whose only field is the map.
Value scratch_map(const Call& call) {
  return call.self().field(0);
}

Value scratch_get(Call& call) {
  const Value* found = scratch_map(call).find(call[0]);
  return found == nullptr ? Value() : *found;
}

// The methods that end in X keep what is there.
Value scratch_put(Call& call, const Value& map, size_t key) {
  if (!call.name().ends_with('X') || map.find(call[key]) == nullptr)
    call.heap().set(map, call[key], call[key + 1]);
  return Value::view("");
}

Value scratch_set(Call& call) {
  return scratch_put(call, scratch_map(call), 0);
}

Value scratch_set_in_map(Call& call) {
  if (scratch_map(call).find(call[0]) == nullptr)
    call.heap().set(scratch_map(call), call[0], call.heap().map());
  const Value map = scratch_get(call);
  if (!map.is(types::dict)) call.refuse(0, "is not the key of a map");
  return scratch_put(call, map, 1);
}

Value scratch_values(Call& call) {
  const Value map = scratch_get(call);
  if (!map.is(types::dict)) return Value::zero(types::list);
  ListBuilder values(call.heap());
  for (const auto& [key, value] : map.members()) {
    values.add(value);
  }
  return values.finish();
}

constexpr auto scratch_fields = std::to_array<Field>({{"values", &types::dict}});
constexpr auto scratch_methods = std::to_array<Function>({
    {"Key", "s", [](Call& call) { return Value::boolean(scratch_map(call).find(call[0]) != nullptr); }},
    {"Get", "s", scratch_get},
    {"Set", "sa", scratch_set},
    {"SetX", "sa", scratch_set},
    {"MapSet", "ssa", scratch_set_in_map},
    {"MapSetX", "ssa", scratch_set_in_map},
    {"MapValues", "s", scratch_values},
});
constexpr Type scratch_type = record_type("*template.Scratch", scratch_fields, scratch_methods);

Value scratch_pad(Call& call) {
  Value& scratch = call.session().scratch;
  if (scratch.is_none()) scratch = call.heap().record(scratch_type, {call.heap().map()});
  return scratch;
}

constexpr auto surrounding_table = std::to_array<Function>({
    {"env", "s", read_environment},
    {"envOrDefault", "ss", read_environment},
    {"mustEnv", "s", require_environment},
    {"file", "s", read_file, true},
    {"sockaddr", "s*", find_address, true},
    {"executeTemplate", "sa*", execute_template},
    {"scratch", "", scratch_pad},
    {"sprig_fail", "s", fail_on_purpose},
    // Under Nomad these write to the agent's own output, which is no place for secrets.
    {"spew_dump", "a*", [](Call&) { return Value::view(""); }},
    {"spew_printf", "sa*", [](Call&) { return Value::view(""); }},
});

}  // namespace

std::span<const Function> surrounding_functions() {
  return surrounding_table;
}

}  // namespace berth::tmpl
