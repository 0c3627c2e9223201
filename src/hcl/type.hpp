#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace berth::hcl {

// `any` is the type of a bare null, and in a constraint stands for whatever fits.
enum class Kind { any, boolean, number, string, list, set, tuple, map, object };

// Immutable and cheap to copy.
class Type {
 public:
  using Attributes = std::map<std::string, Type, std::less<>>;

  Type() = default;
  static Type any() { return {}; }
  static Type boolean() { return Type(Kind::boolean); }
  static Type number() { return Type(Kind::number); }
  static Type string() { return Type(Kind::string); }
  static Type list(Type element);
  static Type set(Type element);
  static Type map(Type element);
  static Type tuple(std::vector<Type> items);
  static Type object(Attributes attributes);

  Kind kind() const { return kind_; }
  bool is_primitive() const {
    return kind_ == Kind::boolean || kind_ == Kind::number || kind_ == Kind::string;
  }
  bool is_sequence() const { return kind_ == Kind::list || kind_ == Kind::set || kind_ == Kind::tuple; }
  bool is_mapping() const { return kind_ == Kind::map || kind_ == Kind::object; }

  const Type& element() const;             // Of a list, set or map.
  const std::vector<Type>& items() const;  // Of a tuple.
  const Attributes& attributes() const;    // Of an object.

  bool contains_any() const;
  // How deep it nests, and how many types it is made of.
  int depth() const;
  size_t weight() const;

  // As it is written in a `variable` block: list(string). Cut short if very long.
  std::string to_string() const;

  bool operator==(const Type& other) const;

 private:
  struct Parts;
  explicit Type(Kind kind) : kind_(kind) {}
  Type(Kind kind, Parts parts);

  Kind kind_ = Kind::any;
  std::shared_ptr<const Parts> parts_;
};

// The type to which values of all these types can be converted, if there is one.
std::optional<Type> unify(std::span<const Type> types);

}  // namespace berth::hcl
