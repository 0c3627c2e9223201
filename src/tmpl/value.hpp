#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string_view>

#include "tmpl/type.hpp"

namespace berth::tmpl {

// The order in which Go prints and ranges over a map. Keys are scalars.
struct KeyOrder {
  bool operator()(const Value& left, const Value& right) const;
};

using Members = std::map<Value, Value, KeyOrder>;

// The numbers that `loop` has yet to give.
struct Channel {
  int64_t next = 0;
  int64_t stop = 0;
};

// A Go value. It owns nothing: its content belongs to the render's Heap, to the Program or to the Inputs.
// So copies are cheap, maps are shared as they are in Go, and a cycle leaks nothing.
class Value {
 public:
  // What Go prints as "<no value>". A field of it is no value either, whereas a field of zero(any) is a
  // fault.
  Value() = default;

  static Value zero(const Type& type);
  static Value boolean(bool truth);
  static Value integer(int64_t number, const Type& type = types::int_);
  static Value unsigned_integer(uint64_t number, const Type& type = types::uint64);
  static Value floating(double number);
  static Value complex(double real, double imaginary);

  // These refer to what they are given, which must outlive the render.
  static Value view(std::string_view text, const Type& type = types::string);
  static Value of(std::span<const Value> items, const Type& type);
  static Value of(Members& members, const Type& type);
  static Value of(Channel& channel);

  const Type& type() const { return *type_; }
  Kind kind() const { return type_->kind; }
  bool is(const Type& type) const { return type_ == &type; }
  bool is_none() const { return kind() == Kind::none; }
  // None, or a nil list, map or pointer.
  bool is_nil() const;
  bool is_whole() const { return kind() == Kind::integer || kind() == Kind::unsigned_integer; }
  // As `if` sees it.
  bool is_true() const;

  bool as_bool() const { return bits_ != 0; }
  int64_t as_integer() const { return static_cast<int64_t>(bits_); }
  uint64_t as_unsigned() const { return bits_; }
  // Also converts a whole number, and gives the real part of a complex one.
  double as_float() const;
  double imaginary() const { return imaginary_; }
  std::string_view as_string() const;
  std::span<const Value> items() const;
  const Members& members() const;
  Members& mutable_members() const;
  Channel& channel() const;

  // Of a string, list or map.
  size_t size() const;
  // Null if the map has no such key.
  const Value* find(const Value& key) const;
  const Value* find(std::string_view key) const { return find(view(key)); }
  Value field(size_t index) const;
  Value field(std::string_view name) const;

  // The same content under another name.
  Value as_type(const Type& type) const;
  // Whether the two point to the same record, map or channel.
  bool shares_content(const Value& other) const { return content_ == other.content_; }

 private:
  Value(const Type& type, uint64_t bits, const void* content)
      : type_(&type), bits_(bits), content_(content) {}

  const Type* type_ = &types::no_value;
  uint64_t bits_ = 0;  // A number, or a length.
  union {
    const void* content_ = nullptr;
    double imaginary_;
  };
};

}  // namespace berth::tmpl
