#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

// Field types with a JSON form of their own.
namespace berth {

// Stored objects are immutable and shared. To change one, copy it and store the copy.
template <class T>
using Ref = std::shared_ptr<const T>;

template <class T>
Ref<T> share(T value) {
  return std::make_shared<const T>(std::move(value));
}

// A container that is `null` in JSON while it is empty, unless its author wrote it as empty.
// Nomad's JSON tells the two apart; comparisons and all other code need not.
template <class Container>
struct Nullable : Container {
  using Container::Container;
  Nullable() = default;
  Nullable(Container content) : Container(std::move(content)) {}

  friend bool operator==(const Nullable& left, const Nullable& right) {
    return static_cast<const Container&>(left) == static_cast<const Container&>(right);
  }

  bool written = false;
};

template <class T>
using List = Nullable<std::vector<T>>;

template <class T>
using Map = Nullable<std::map<std::string, T, std::less<>>>;

using StringList = List<std::string>;
using StringMap = Map<std::string>;

// JSON whose shape the model does not know, such as a driver's config. Kept as compact text with
// sorted keys, so equal values compare equal. Empty text stands for null.
struct RawJson {
  std::string text;
  bool operator==(const RawJson&) const = default;
};

// Base64 in JSON.
struct Bytes {
  std::string data;
  bool operator==(const Bytes&) const = default;
};

}  // namespace berth
