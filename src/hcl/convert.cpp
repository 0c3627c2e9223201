#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "hcl/value.hpp"

namespace berth::hcl {
namespace {

Error mismatch(std::string_view expected, const Value& value) {
  return invalid("expected {}, got {}", expected, value.describe());
}

Error within_item(const Error& error, size_t index) {
  return error.within(fmt::format("item {}", index));
}

Result<Value::Items> convert_items(const Value::Items& items, const Type& element) {
  Value::Items converted;
  converted.reserve(items.size());
  for (const Value& item : items) {
    Result<Value> one = convert(item, element);
    if (!one) return within_item(one.error(), converted.size());
    converted.push_back(*std::move(one));
  }
  return converted;
}

Result<Value::Members> convert_members(const Value::Members& members, const Type& element) {
  Value::Members converted;
  for (const auto& [name, member] : members) {
    Result<Value> one = convert(member, element);
    if (!one) return one.error().within(quote(name));
    converted.emplace_hint(converted.end(), name, *std::move(one));
  }
  return converted;
}

// What `wanted` comes to for elements of these types, which differ only where it says `any`.
Result<Type> settle_element_type(const std::vector<Type>& types, const Value& container, const Type& wanted) {
  if (!wanted.contains_any()) return wanted;
  if (types.empty()) {
    const bool has_element_type = container.kind() != Kind::tuple && container.kind() != Kind::object;
    return has_element_type && wanted.kind() == Kind::any ? container.type().element() : wanted;
  }
  const std::optional<Type> common = unify(types);
  if (!common) return invalid("expected elements that all have the same type");
  return *common;
}

// The second pass starts from the results of the first. Starting afresh would double the work at each level.
Result<Value> to_list_or_set(const Value& value, const Type& type) {
  if (!value.is_sequence()) return mismatch("a list", value);
  Result<Value::Items> items = convert_items(value.items(), type.element());
  if (!items) return items.error();
  std::vector<Type> types;
  for (const Value& item : *items) {
    types.push_back(item.type());
  }
  const Result<Type> element = settle_element_type(types, value, type.element());
  if (!element) return element.error();
  items = convert_items(*items, *element);
  if (!items) return items.error();
  return type.kind() == Kind::set ? Value::set(*element, *std::move(items))
                                  : Value::list(*element, *std::move(items));
}

Result<Value> to_map(const Value& value, const Type& type) {
  if (!value.is_mapping()) return mismatch("a map", value);
  Result<Value::Members> members = convert_members(value.members(), type.element());
  if (!members) return members.error();
  std::vector<Type> types;
  for (const auto& [name, member] : *members) {
    types.push_back(member.type());
  }
  const Result<Type> element = settle_element_type(types, value, type.element());
  if (!element) return element.error();
  members = convert_members(*members, *element);
  if (!members) return members.error();
  return Value::map(*element, *std::move(members));
}

Result<Value> to_tuple(const Value& value, const std::vector<Type>& types) {
  if (!value.is_sequence()) return mismatch("a list", value);
  if (value.items().size() != types.size()) {
    return invalid("expected a list of exactly {}, got {}", count_of(std::ssize(types), "item"),
                   value.items().size());
  }
  Value::Items items;
  for (const Value& item : value.items()) {
    Result<Value> one = convert(item, types[items.size()]);
    if (!one) return within_item(one.error(), items.size());
    items.push_back(*std::move(one));
  }
  return Value::tuple(std::move(items));
}

Result<Value> to_object(const Value& value, const Type::Attributes& attributes) {
  if (!value.is_mapping()) return mismatch("an object", value);
  Value::Members members;
  for (const auto& [name, type] : attributes) {
    const Value* member = value.find(name);
    if (member == nullptr) return invalid("expected an object with the attribute {}", quote(name));
    Result<Value> one = convert(*member, type);
    if (!one) return one.error().within(quote(name));
    members.emplace_hint(members.end(), name, *std::move(one));
  }
  return Value::object(std::move(members));
}

template <class T>
Result<Value> wrap(Result<T> content, Value (*make)(T)) {
  if (!content) return content.error();
  return make(*std::move(content));
}

}  // namespace

Result<Value> convert(const Value& value, const Type& type) {
  if (type.kind() == Kind::any || value.type() == type) return value;
  if (value.is_null()) return Value::null(type);
  switch (type.kind()) {
    case Kind::boolean:
      return wrap(to_bool(value), &Value::boolean);
    case Kind::number:
      return wrap(to_number(value), &Value::number);
    case Kind::string:
      return wrap(to_text(value), &Value::string);
    case Kind::tuple:
      return to_tuple(value, type.items());
    case Kind::object:
      return to_object(value, type.attributes());
    case Kind::map:
      return to_map(value, type);
    default:
      return to_list_or_set(value, type);
  }
}

Result<bool> to_bool(const Value& value) {
  if (value.is_bool()) return value.as_bool();
  if (value.is_string()) {
    const std::string& text = value.as_string();
    if (text == "true" || text == "1") return true;
    if (text == "false" || text == "0") return false;
  }
  return mismatch("true or false", value);
}

Result<Number> to_number(const Value& value) {
  if (value.is_number()) return value.as_number();
  if (value.is_string()) {
    if (std::optional<Number> number = Number::parse(value.as_string())) return *std::move(number);
  }
  return mismatch("a number", value);
}

Result<int64_t> to_integer(const Value& value) {
  const Result<Number> number = to_number(value);
  if (!number) return number.error();
  if (const std::optional<int64_t> whole = number->to_int64()) return *whole;
  return mismatch(number->is_whole() ? "a whole number that fits in 64 bits" : "a whole number", value);
}

Result<std::string> to_text(const Value& value) {
  if (value.is_string()) return value.as_string();
  if (value.is_number()) return value.as_number().to_string();
  if (value.is_bool()) return value.as_bool() ? "true" : "false";
  return mismatch("a string", value);
}

}  // namespace berth::hcl
