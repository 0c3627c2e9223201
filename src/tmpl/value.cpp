#include "tmpl/value.hpp"

#include <bit>
#include <compare>

#include "base/assert.hpp"

namespace berth::tmpl {

bool is_exported(const Field& field) {
  return field.name.front() >= 'A' && field.name.front() <= 'Z';
}

bool KeyOrder::operator()(const Value& left, const Value& right) const {
  if (left.kind() != right.kind()) return left.kind() < right.kind();
  if (left.kind() == Kind::string) return left.as_string() < right.as_string();
  if (left.kind() == Kind::floating) return std::is_lt(std::strong_order(left.as_float(), right.as_float()));
  return left.as_integer() < right.as_integer();
}

Value Value::zero(const Type& type) {
  return {type, 0, nullptr};
}

Value Value::boolean(bool truth) {
  return {types::boolean, truth ? 1U : 0U, nullptr};
}

Value Value::integer(int64_t number, const Type& type) {
  return {type, static_cast<uint64_t>(number), nullptr};
}

Value Value::unsigned_integer(uint64_t number, const Type& type) {
  return {type, number, nullptr};
}

Value Value::floating(double number) {
  return {types::float64, std::bit_cast<uint64_t>(number), nullptr};
}

Value Value::complex(double real, double imaginary) {
  Value value = floating(real).as_type(types::complex128);
  value.imaginary_ = imaginary;
  return value;
}

Value Value::view(std::string_view text, const Type& type) {
  return {type, text.size(), text.data()};
}

Value Value::of(std::span<const Value> items, const Type& type) {
  static constexpr Value not_nil{};
  return {type, items.size(), items.empty() ? &not_nil : items.data()};
}

Value Value::of(Members& members, const Type& type) {
  return {type, 0, &members};
}

Value Value::of(Channel& channel) {
  return {types::channel, 0, &channel};
}

bool Value::is_nil() const {
  const bool may_be_nil = kind() == Kind::list || kind() == Kind::map || type_->pointer;
  return is_none() || (may_be_nil && content_ == nullptr);
}

bool Value::is_true() const {
  if (type_->pointer) return !is_nil();
  switch (kind()) {
    case Kind::floating:
      return as_float() != 0;
    case Kind::complex:
      return as_float() != 0 || imaginary_ != 0;
    case Kind::map:
      return size() != 0;
    case Kind::record:
    case Kind::channel:
      return true;
    default:
      return bits_ != 0;
  }
}

double Value::as_float() const {
  if (kind() == Kind::integer) return static_cast<double>(as_integer());
  return kind() == Kind::unsigned_integer ? static_cast<double>(bits_) : std::bit_cast<double>(bits_);
}

std::string_view Value::as_string() const {
  BERTH_ASSERT(kind() == Kind::string);
  return content_ == nullptr ? "" : std::string_view(static_cast<const char*>(content_), bits_);
}

std::span<const Value> Value::items() const {
  BERTH_ASSERT(kind() == Kind::list || kind() == Kind::record);
  return {static_cast<const Value*>(content_), bits_};
}

const Members& Value::members() const {
  static const Members none;
  return is_nil() ? none : mutable_members();
}

Members& Value::mutable_members() const {
  BERTH_ASSERT(kind() == Kind::map && content_ != nullptr);
  return *static_cast<Members*>(const_cast<void*>(content_));
}

Channel& Value::channel() const {
  BERTH_ASSERT(kind() == Kind::channel);
  return *static_cast<Channel*>(const_cast<void*>(content_));
}

size_t Value::size() const {
  return kind() == Kind::map ? members().size() : bits_;
}

const Value* Value::find(const Value& key) const {
  const auto found = members().find(key);
  return found == members().end() ? nullptr : &found->second;
}

Value Value::field(size_t index) const {
  return index < items().size() ? items()[index] : zero(*type_->fields[index].type);
}

Value Value::field(std::string_view name) const {
  return field(field_index(*type_, name));
}

Value Value::as_type(const Type& type) const {
  Value renamed = *this;
  renamed.type_ = &type;
  return renamed;
}

}  // namespace berth::tmpl
