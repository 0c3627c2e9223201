#include "netaddr/functions.hpp"

#include <algorithm>

#include "base/suggest.hpp"
#include "base/text.hpp"

namespace berth::netaddr {
namespace {

// A function's text arguments, and the interfaces that it works on: the piped ones, or else the machine's.
struct Input {
  std::vector<std::string> texts;
  Interfaces interfaces;
};

struct Function {
  std::string_view name;
  size_t text_count;
  bool piped;
  Result<Value> (*run)(const Input&);
};

Result<Value> as_value(Result<Interfaces> result) {
  if (!result) return result.error();
  return Value(std::move(*result));
}

Result<Value> joined(std::string_view name, std::string_view separator,
                     const Result<Interfaces>& interfaces) {
  if (!interfaces) return interfaces.error();
  if (const Result<std::string> known = attribute(name, {}); !known) return known.error();
  std::vector<std::string> parts;
  size_t bytes = 0;
  for (const Interface& one : *interfaces) {
    parts.push_back(*attribute(name, one));
    bytes += parts.back().size() + separator.size();
    if (bytes > max_text_bytes)
      return invalid("the result is longer than the limit of {} bytes", max_text_bytes);
  }
  return Value(join(parts, separator));
}

Result<Value> of_first(std::string_view name, Result<Interfaces> interfaces) {
  if (interfaces && interfaces->size() > 1) interfaces->resize(1);
  return joined(name, "", interfaces);
}

Result<Interfaces> named(const Input& input) {
  Result<Interfaces> found = select("name", input.texts[0], true, input.interfaces);
  return found ? sort_by("type,size", std::move(*found)) : found;
}

Result<Value> interface_ip(const Input& input) {
  Result<Interfaces> found = named(input);
  return of_first("address", found ? select("flags", "forwardable", true, std::move(*found)) : found);
}

Result<Value> on_default_route(const Input& input) {
  Interfaces kept = input.interfaces;
  std::erase_if(kept, [](const Interface& one) { return !one.default_route; });
  return Value(std::move(kept));
}

Result<Value> limit(const Input& input) {
  const std::optional<int64_t> count = parse_integer(input.texts[0]);
  if (!count || *count < 0) return invalid("limit takes a count, not {}", quote(input.texts[0]));
  Interfaces kept = input.interfaces;
  kept.resize(std::min(kept.size(), static_cast<size_t>(*count)));
  return Value(std::move(kept));
}

// A negative offset counts from the end.
Result<Value> offset(const Input& input) {
  const std::optional<int64_t> count = parse_integer(input.texts[0]);
  if (!count) return invalid("offset takes a count, not {}", quote(input.texts[0]));
  const int64_t size = std::ssize(input.interfaces);
  const int64_t skipped = std::clamp<int64_t>(*count < 0 ? size + *count : *count, 0, size);
  return Value(Interfaces(input.interfaces.begin() + skipped, input.interfaces.end()));
}

const std::vector<Function>& functions() {
  using In = const Input&;
  static const std::vector<Function> table = {
      {"GetAllInterfaces", 0, false, [](In in) { return as_value(in.interfaces); }},
      {"GetDefaultInterfaces", 0, false, on_default_route},
      {"GetPrivateInterfaces", 0, false, [](In in) { return as_value(private_only(in.interfaces)); }},
      {"GetPublicInterfaces", 0, false, [](In in) { return as_value(public_only(in.interfaces)); }},
      {"GetPrivateIP", 0, false, [](In in) { return of_first("address", private_only(in.interfaces)); }},
      {"GetPublicIP", 0, false, [](In in) { return of_first("address", public_only(in.interfaces)); }},
      {"GetPrivateIPs", 0, false, [](In in) { return joined("address", " ", private_only(in.interfaces)); }},
      {"GetPublicIPs", 0, false, [](In in) { return joined("address", " ", public_only(in.interfaces)); }},
      {"GetInterfaceIP", 1, false, interface_ip},
      {"GetInterfaceIPs", 1, false, [](In in) { return joined("address", " ", named(in)); }},
      {"include", 2, true,
       [](In in) { return as_value(select(in.texts[0], in.texts[1], true, in.interfaces)); }},
      {"exclude", 2, true,
       [](In in) { return as_value(select(in.texts[0], in.texts[1], false, in.interfaces)); }},
      {"sort", 1, true, [](In in) { return as_value(sort_by(in.texts[0], in.interfaces)); }},
      {"unique", 1, true, [](In in) { return as_value(unique_by(in.texts[0], in.interfaces)); }},
      {"math", 2, true, [](In in) { return as_value(apply_math(in.texts[0], in.texts[1], in.interfaces)); }},
      {"limit", 1, true, limit},
      {"offset", 1, true, offset},
      {"attr", 1, true, [](In in) { return of_first(in.texts[0], in.interfaces); }},
      {"join", 2, true, [](In in) { return joined(in.texts[0], in.texts[1], in.interfaces); }},
  };
  return table;
}

Error unknown_function(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Function& function : functions()) {
    names.push_back(function.name);
  }
  const std::string hint = did_you_mean(name, names);
  return invalid("unknown function {}{}{}", quote(name), hint.empty() ? "" : "; ", hint);
}

}  // namespace

Result<Value> call(std::string_view name, const std::vector<Value>& arguments, const Interfaces& machine) {
  const auto function = std::ranges::find(functions(), name, &Function::name);
  if (function == functions().end()) return unknown_function(name);

  Input input{.interfaces = machine};
  for (const Value& argument : arguments) {
    if (const auto* text = std::get_if<std::string>(&argument)) input.texts.push_back(*text);
  }
  const Interfaces* piped = arguments.empty() ? nullptr : std::get_if<Interfaces>(&arguments.back());
  if (input.texts.size() != function->text_count || function->piped != (piped != nullptr) ||
      arguments.size() != function->text_count + (function->piped ? 1 : 0)) {
    return invalid("{} takes {}{}", name, count_of(static_cast<int64_t>(function->text_count), "argument"),
                   function->piped ? " and a list of interfaces, which a | passes to it" : "");
  }
  if (piped != nullptr) input.interfaces = *piped;
  return function->run(input);
}

}  // namespace berth::netaddr
