#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The shim's one encoding: "name=value" entries, each ended by a separator that no value contains.
// A list repeats its name, and unknown names are ignored. A struct lists its fields in `fields()`.
namespace berth::shim {

inline std::optional<int64_t> to_number(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// Removes the text up to the next separator, and that too, from `rest`.
inline std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view piece = rest.substr(0, rest.find(separator));
  rest.remove_prefix(piece.size() < rest.size() ? piece.size() + 1 : piece.size());
  return piece;
}

namespace detail {

struct FieldWriter {
  void operator()(std::string_view name, const std::string& value) {
    text.append(name).append("=").append(value).push_back(separator);
  }
  void operator()(std::string_view name, int64_t value) { (*this)(name, std::to_string(value)); }
  template <class T>
  void operator()(std::string_view name, const std::vector<T>& values) {
    for (const T& value : values) {
      (*this)(name, value);
    }
  }

  char separator;
  std::string text;
};

inline void assign(std::string& field, std::string_view value) {
  field = value;
}

inline void assign(int64_t& field, std::string_view value) {
  field = to_number(value).value_or(field);
}

template <class T>
void assign(std::vector<T>& field, std::string_view value) {
  assign(field.emplace_back(), value);
}

}  // namespace detail

template <class T>
std::string encode(const T& object, char separator = '\0') {
  detail::FieldWriter writer{separator, ""};
  T::fields(object, writer);
  return writer.text;
}

template <class T>
T decode(std::string_view text, char separator = '\0') {
  T object;
  while (!text.empty()) {
    std::string_view value = take_until(text, separator);
    const std::string_view given = take_until(value, '=');
    T::fields(object, [&](std::string_view name, auto& field) {
      if (name == given) detail::assign(field, value);
    });
  }
  return object;
}

}  // namespace berth::shim
