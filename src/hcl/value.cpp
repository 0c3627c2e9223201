#include "hcl/value.hpp"

#include <algorithm>
#include <utility>

#include "base/assert.hpp"
#include "base/text.hpp"
#include "hcl/unicode.hpp"

namespace berth::hcl {
namespace {

// Shared parts can double a count at each level, so counts are held far above every limit.
constexpr size_t largest_count = size_t{1} << 40;

// A fraction or a huge number can print as hundreds of digits, and takes long to print.
constexpr size_t bytes_of_big_number = 2048;

// The brackets and separators decide the order of a set of containers, which is Nomad's.
void append_key(std::string& key, const Value& value) {
  if (value.is_null()) {
    key += '~';
  } else if (value.is_bool()) {
    key += value.as_bool() ? 'T' : 'F';
  } else if (value.is_number()) {
    key += value.as_number().to_string();
  } else if (value.is_string()) {
    key += '"' + replace_all(replace_all(value.as_string(), "\\", "\\\\"), "\"", "\\\"") + '"';
  } else if (value.is_sequence()) {
    key += '[';
    for (const Value& item : value.items()) {
      append_key(key, item);
      key += ';';
    }
    key += ']';
  } else {
    key += '{';
    for (const auto& [name, member] : value.members()) {
      append_key(key, Value::string(name));
      key += ':';
      append_key(key, member);
      key += ';';
    }
    key += '}';
  }
}

bool primitive_less(const Value& left, const Value& right) {
  if (left.is_null() || right.is_null()) return !left.is_null();
  if (left.is_number()) return left.as_number() < right.as_number();
  if (left.is_string()) return left.as_string() < right.as_string();
  return !left.as_bool() && right.as_bool();
}

Value::Items sorted_and_distinct(const Type& element, Value::Items items) {
  if (element.is_primitive()) {
    std::ranges::sort(items, primitive_less);
    items.erase(std::unique(items.begin(), items.end()), items.end());
    return items;
  }
  std::map<std::string, Value> by_key;
  for (const Value& item : items) {
    by_key.emplace(identity_key(item), item);
  }
  items.clear();
  for (const auto& [key, item] : by_key) {
    items.push_back(item);
  }
  return items;
}

// Fractions of different precision are equal if they print alike, as pow(0.1, 1) and 0.1 do.
bool same_number(const Number& left, const Number& right) {
  if (left == right) return true;
  return !left.is_whole() && !right.is_whole() && left.to_double() == right.to_double() &&
         left.to_string() == right.to_string();
}

// For values whose types are known to be equal.
bool same_content(const Value& left, const Value& right) {
  if (left.is_null() || right.is_null()) return left.is_null() && right.is_null();
  if (left.is_bool()) return left.as_bool() == right.as_bool();
  if (left.is_number()) return same_number(left.as_number(), right.as_number());
  if (left.is_string()) return left.as_string() == right.as_string();
  if (left.is_sequence()) return std::ranges::equal(left.items(), right.items(), same_content);
  return std::ranges::equal(left.members(), right.members(), [](const auto& one, const auto& other) {
    return one.first == other.first && same_content(one.second, other.second);
  });
}

}  // namespace

template <class Container>
struct Value::Sized {
  Container content;
  size_t elements = 1;
  size_t bytes = 0;

  void count(const Value& part, size_t name_bytes) {
    elements = std::min(largest_count, elements + part.element_count());
    bytes = std::min(largest_count, bytes + part.byte_count() + name_bytes);
  }
};

Value Value::null(Type type) {
  return {std::move(type), std::monostate()};
}

Value Value::boolean(bool value) {
  return {Type::boolean(), value};
}

Value Value::number(Number value) {
  return {Type::number(), std::move(value)};
}

Value Value::string(std::string value) {
  return {Type::string(), std::make_shared<const std::string>(normalized(std::move(value)))};
}

Value Value::of_items(Type type, Items items) {
  Sized<Items> sized{std::move(items)};
  for (const Value& item : sized.content) {
    sized.count(item, 0);
  }
  return {std::move(type), std::make_shared<const Sized<Items>>(std::move(sized))};
}

Value Value::of_members(Type type, Members members) {
  Sized<Members> sized{std::move(members)};
  for (const auto& [name, member] : sized.content) {
    sized.count(member, name.size());
  }
  return {std::move(type), std::make_shared<const Sized<Members>>(std::move(sized))};
}

Value Value::tuple(Items items) {
  std::vector<Type> types;
  types.reserve(items.size());
  for (const Value& item : items) {
    types.push_back(item.type());
  }
  return of_items(Type::tuple(std::move(types)), std::move(items));
}

Value Value::object(Members members) {
  Type::Attributes types;
  for (const auto& [name, member] : members) {
    types.emplace_hint(types.end(), name, member.type());
  }
  return of_members(Type::object(std::move(types)), std::move(members));
}

Value Value::list(Type element, Items items) {
  return of_items(Type::list(std::move(element)), std::move(items));
}

Value Value::set(Type element, Items items) {
  items = sorted_and_distinct(element, std::move(items));
  return of_items(Type::set(std::move(element)), std::move(items));
}

Value Value::map(Type element, Members members) {
  return of_members(Type::map(std::move(element)), std::move(members));
}

bool Value::as_bool() const {
  BERTH_ASSERT(is_bool());
  return std::get<bool>(content_);
}

const Number& Value::as_number() const {
  BERTH_ASSERT(is_number());
  return std::get<Number>(content_);
}

const std::string& Value::as_string() const {
  BERTH_ASSERT(is_string());
  return *std::get<std::shared_ptr<const std::string>>(content_);
}

const Value::Items& Value::items() const {
  BERTH_ASSERT(is_sequence());
  return std::get<std::shared_ptr<const Sized<Items>>>(content_)->content;
}

const Value::Members& Value::members() const {
  BERTH_ASSERT(is_mapping());
  return std::get<std::shared_ptr<const Sized<Members>>>(content_)->content;
}

const Value* Value::find(std::string_view key) const {
  if (!is_mapping()) return nullptr;
  const auto found = members().find(key);
  return found == members().end() ? nullptr : &found->second;
}

// A null or an empty collection still has a type to walk.
size_t Value::element_count() const {
  size_t count = 1;
  if (is_sequence()) count = std::get<std::shared_ptr<const Sized<Items>>>(content_)->elements;
  if (is_mapping()) count = std::get<std::shared_ptr<const Sized<Members>>>(content_)->elements;
  return std::max(count, type_.weight());
}

size_t Value::byte_count() const {
  if (is_string()) return as_string().size();
  if (is_sequence()) return std::get<std::shared_ptr<const Sized<Items>>>(content_)->bytes;
  if (is_mapping()) return std::get<std::shared_ptr<const Sized<Members>>>(content_)->bytes;
  return is_number() && !as_number().is_small() ? bytes_of_big_number : 0;
}

std::string Value::describe() const {
  if (is_null()) return "null";
  if (is_bool()) return as_bool() ? "true" : "false";
  if (is_string()) return "the string " + quote(as_string());
  if (is_number()) {
    constexpr size_t longest = 30;
    const std::string digits = as_number().to_string();
    return "the number " + digits.substr(0, longest) + (digits.size() > longest ? "..." : "");
  }
  if (is_sequence()) return kind() == Kind::set ? "a set" : "a list";
  return kind() == Kind::map ? "a map" : "an object";
}

bool Value::operator==(const Value& other) const {
  if (is_null() || other.is_null()) return is_null() && other.is_null();
  return type_ == other.type_ && same_content(*this, other);
}

std::string identity_key(const Value& value) {
  std::string key;
  append_key(key, value);
  return key;
}

}  // namespace berth::hcl
