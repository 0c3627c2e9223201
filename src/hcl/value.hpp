#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/result.hpp"
#include "hcl/number.hpp"
#include "hcl/type.hpp"

namespace berth::hcl {

// Immutable and cheap to copy. The default value is null. Reading it as what it is not is a bug:
// test with is_...() first, or use convert() and the to_...() functions below.
class Value {
 public:
  using Items = std::vector<Value>;
  using Members = std::map<std::string, Value, std::less<>>;

  Value() = default;
  static Value null(Type type = {});
  static Value boolean(bool value);
  static Value number(Number value);
  static Value integer(int64_t value) { return number(Number(value)); }
  static Value string(std::string value);
  static Value tuple(Items items);
  static Value object(Members members);
  // Every element must already have the type `element`. A set sorts its items and drops repeats.
  static Value list(Type element, Items items);
  static Value set(Type element, Items items);
  static Value map(Type element, Members members);

  const Type& type() const { return type_; }
  Kind kind() const { return type_.kind(); }

  // A null may have any type, and is none of the rest.
  bool is_null() const { return content_.index() == 0; }
  bool is_bool() const { return !is_null() && kind() == Kind::boolean; }
  bool is_number() const { return !is_null() && kind() == Kind::number; }
  bool is_string() const { return !is_null() && kind() == Kind::string; }
  bool is_sequence() const { return !is_null() && type_.is_sequence(); }  // List, set or tuple.
  bool is_mapping() const { return !is_null() && type_.is_mapping(); }    // Map or object.

  bool as_bool() const;
  const Number& as_number() const;
  const std::string& as_string() const;
  const Items& items() const;
  const Members& members() const;

  // Null unless this is a mapping that has the key.
  const Value* find(std::string_view key) const;

  // What a walk over it would meet: values, and bytes of text.
  size_t element_count() const;
  size_t byte_count() const;

  // For messages: `the string "many"`, `a list`, `null`.
  std::string describe() const;

  // Same type and same content. All nulls are equal.
  bool operator==(const Value& other) const;

 private:
  template <class Container>
  struct Sized;
  using Content = std::variant<std::monostate, bool, Number, std::shared_ptr<const std::string>,
                               std::shared_ptr<const Sized<Items>>, std::shared_ptr<const Sized<Members>>>;

  Value(Type type, Content content) : type_(std::move(type)), content_(std::move(content)) {}
  static Value of_items(Type type, Items items);
  static Value of_members(Type type, Members members);

  Type type_;
  Content content_;
};

// Text that two values of one type share exactly if they are equal.
std::string identity_key(const Value& value);

// HCL's conversions: numbers and bools to and from strings, tuples to lists and sets, objects to maps
// and back. Null converts to a null of any type. The error reads "expected a number, got ...".
Result<Value> convert(const Value& value, const Type& type);

// convert(), then the content. Null is an error.
Result<bool> to_bool(const Value& value);
Result<Number> to_number(const Value& value);
Result<int64_t> to_integer(const Value& value);
Result<std::string> to_text(const Value& value);

}  // namespace berth::hcl
