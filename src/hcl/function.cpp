#include "hcl/function.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace berth::hcl {
namespace {

constexpr std::array function_groups{
    collection_functions, string_functions, number_functions,  format_functions, encoding_functions,
    regex_functions,      file_functions,   network_functions, time_functions,   crypto_functions};

CallError mismatch(std::string_view expected, const Value& value, size_t index) {
  return {fmt::format("expected {}, got {}", expected, value.describe()), index};
}

}  // namespace

Value Call::run(const Function& function) {
  for (const Value& argument : arguments_) {
    const bool walked = !function.picks || argument.type().is_primitive();
    require(walked ? budget_.spend_on(argument) : budget_.spend(1));
  }
  Value result = function.body(*this);
  admit(result);
  if (!function.picks) require(budget_.spend_on(result));
  return result;
}

void Call::require(const Status& status) {
  if (!status) throw CallError{status.error().message};
}

const Value& Call::value(size_t index) const {
  if (nullable(index).is_null()) throw CallError{"this argument cannot be null", index};
  return nullable(index);
}

int64_t Call::integer(size_t index, int64_t lowest, int64_t highest) const {
  const int64_t whole = integer(index);
  if (whole >= lowest && whole <= highest) return whole;
  throw mismatch(
      highest == INT64_MAX ? fmt::format("{} or more", lowest) : fmt::format("{} to {}", lowest, highest),
      nullable(index), index);
}

const Value::Items& Call::sequence(size_t index) const {
  if (!nullable(index).is_sequence()) throw mismatch("a list", nullable(index), index);
  return nullable(index).items();
}

const Value::Items& Call::ordered(size_t index) const {
  if (nullable(index).kind() == Kind::set) throw mismatch("a list", nullable(index), index);
  return sequence(index);
}

const Value::Members& Call::mapping(size_t index) const {
  if (!nullable(index).is_mapping()) throw mismatch("a map", nullable(index), index);
  return nullable(index).members();
}

std::vector<std::string> Call::texts(size_t index) const {
  std::vector<std::string> texts;
  for (const Value& item : sequence(index)) {
    Result<std::string> text = to_text(item);
    if (!text) throw CallError{fmt::format("item {}: {}", texts.size(), text.error().message), index};
    texts.push_back(*std::move(text));
  }
  return texts;
}

void Call::append(std::string& result, std::string_view piece) {
  const size_t total = result.size() + piece.size();
  // Charged as it grows, so that work which ends in an error is paid for too.
  reserve(total > max_value_bytes ? total : total - result.size() / bytes_per_work * bytes_per_work);
  result += piece;
}

Value list_of_strings(const std::vector<std::string>& texts) {
  Value::Items items;
  items.reserve(texts.size());
  for (const std::string& text : texts) {
    items.push_back(Value::string(text));
  }
  return Value::list(Type::string(), std::move(items));
}

const Function* find_function(std::string_view name) {
  for (const auto group : function_groups) {
    const std::span<const Function> functions = group();
    const auto found = std::ranges::find(functions, name, &Function::name);
    if (found != functions.end()) return &*found;
  }
  return nullptr;
}

std::vector<std::string_view> function_names() {
  std::vector<std::string_view> names;
  for (const auto group : function_groups) {
    for (const Function& function : group()) {
      names.push_back(function.name);
    }
  }
  return names;
}

}  // namespace berth::hcl
