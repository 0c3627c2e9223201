#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/base64.hpp"
#include "base/fields.hpp"
#include "base/json_reader.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "base/values.hpp"

// The one JSON codec: to_json() and from_json() for any described struct.
//
// Reading follows Go, since Nomad's users rely on it: keys match in any case, unknown keys are
// ignored, and null leaves a field as it is. A type with a JSON form of its own declares
// write_custom_json(JsonWriter&, const T&) and read_custom_json(JsonNode, T&) beside itself.
namespace berth {

template <class T>
void write_json(JsonWriter& out, const T& value);
template <class T>
void read_json(JsonNode node, T& value);

namespace detail {

template <class T>
concept Indirect = requires(T holder) {
  *holder;
  holder.reset();
};
template <class T>
concept Mapping = requires { typename T::mapped_type; };
template <class T>
concept Sequence = requires(T list) { list.emplace_back(); };
template <class T>
concept MayBeNull = requires(T container) { container.written; };

template <class T>
bool is_empty(const T& value) {
  if constexpr (Indirect<T>) {
    return !value;
  } else if constexpr (requires { value.empty(); }) {
    return value.empty();
  } else if constexpr (Described<T> || std::is_enum_v<T> || !std::equality_comparable<T>) {
    return false;
  } else {
    return value == T{};
  }
}

// Whether a reader that meets no such key ends up with this value.
template <class T>
bool goes_without_saying(const T& value, const T& initial) {
  if constexpr (MayBeNull<T>) {
    if (value.written) return false;
  }
  return is_empty(value) && is_empty(initial);
}

template <class T, auto Pointer>
std::string json_name(const char* member) {
  constexpr FieldOptions options = options_of<T, Pointer>();
  return options.wire != nullptr ? options.wire : wire_name(member);
}

template <class T>
void write_container(JsonWriter& out, const T& container) {
  if constexpr (MayBeNull<T>) {
    if (container.empty() && !container.written) return out.null();
  }
  if constexpr (Mapping<T>) {
    out.begin_object();
    for (const auto& [key, item] : container) {
      out.key(key);
      write_json(out, item);
    }
    out.end_object();
  } else {
    out.begin_array();
    for (const auto& item : container) {
      write_json(out, item);
    }
    out.end_array();
  }
}

template <class T>
void read_container(JsonNode node, T& container) {
  container.clear();
  if constexpr (MayBeNull<T>) container.written = true;
  if constexpr (Mapping<T>) {
    node.for_each_member(
        [&](std::string_view key, JsonNode item) { read_json(item, container[std::string(key)]); });
  } else {
    if constexpr (requires { container.reserve(1); }) container.reserve(node.size());
    node.for_each_item([&](JsonNode item) { read_json(item, container.emplace_back()); });
  }
}

// What read_json() needs of one field, with its type erased to keep the code small.
struct FieldReader {
  std::string name;
  void (*read)(JsonNode node, void* object);
};

void read_members(JsonNode node, const std::vector<FieldReader>& readers, void* object);
Duration read_duration(JsonNode node);
Timestamp read_timestamp(JsonNode node);
Bytes read_bytes(JsonNode node);

}  // namespace detail

// The members alone, without braces, so that a caller can add others.
template <Described T>
void write_json_fields(JsonWriter& out, const T& object) {
  static const T initial{};
  for_each_field<T>([&](auto field) {
    constexpr auto pointer = decltype(field)::pointer;
    constexpr FieldOptions options = options_of<T, pointer>();
    const auto& value = object.*pointer;
    const bool left_out = out.style() == JsonStyle::stored
                              ? options.api_only || detail::goes_without_saying(value, initial.*pointer)
                              : options.internal || (options.omit_empty && detail::is_empty(value));
    if (left_out) return;
    static const std::string key = '"' + detail::json_name<T, pointer>(field.name) + "\":";
    out.encoded_key(key);
    if constexpr (options.unix_nanos) {
      out.integer(value.time_since_epoch().count());
    } else {
      write_json(out, value);
    }
  });
}

template <Described T>
void read_json_fields(JsonNode node, T& object) {
  static const std::vector<detail::FieldReader> readers = [] {
    std::vector<detail::FieldReader> list;
    for_each_field<T>([&](auto field) {
      using Field = decltype(field);
      const auto read = [](JsonNode value, void* into) {
        read_json(value, static_cast<T*>(into)->*Field::pointer);
      };
      list.push_back({detail::json_name<T, Field::pointer>(field.name), read});
    });
    return list;
  }();
  detail::read_members(node, readers, &object);
}

template <class T>
void write_json(JsonWriter& out, const T& value) {
  if constexpr (requires { write_custom_json(out, value); }) {
    write_custom_json(out, value);
  } else if constexpr (std::is_same_v<T, bool>) {
    out.boolean(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    out.number(value);
  } else if constexpr (std::is_unsigned_v<T>) {
    out.unsigned_integer(value);
  } else if constexpr (std::is_integral_v<T>) {
    out.integer(value);
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    out.string(value);
  } else if constexpr (std::is_same_v<T, Duration>) {
    out.integer(value.count());
  } else if constexpr (std::is_same_v<T, Timestamp>) {
    out.string(format_timestamp(value));
  } else if constexpr (std::is_same_v<T, RawJson>) {
    out.raw(value.text.empty() ? std::string_view("null") : value.text);
  } else if constexpr (std::is_same_v<T, Bytes>) {
    value.data.empty() ? out.null() : out.string(base64_encode(value.data));
  } else if constexpr (DescribedEnum<T>) {
    out.string(to_string(value));
  } else if constexpr (detail::Indirect<T>) {
    value ? write_json(out, *value) : out.null();
  } else if constexpr (Described<T>) {
    out.begin_object();
    write_json_fields(out, value);
    out.end_object();
  } else {
    detail::write_container(out, value);
  }
}

template <class T>
void read_json(JsonNode node, T& value) {
  if (node.is_null()) return;
  if constexpr (requires { read_custom_json(node, value); }) {
    read_custom_json(node, value);
  } else if constexpr (std::is_same_v<T, bool>) {
    value = node.as_bool();
  } else if constexpr (std::is_floating_point_v<T>) {
    value = node.as_number();
  } else if constexpr (std::is_unsigned_v<T>) {
    value = static_cast<T>(node.as_unsigned(std::numeric_limits<T>::max()));
  } else if constexpr (std::is_integral_v<T>) {
    value = static_cast<T>(node.as_integer(std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = node.as_string();
  } else if constexpr (std::is_same_v<T, Duration>) {
    value = detail::read_duration(node);
  } else if constexpr (std::is_same_v<T, Timestamp>) {
    value = detail::read_timestamp(node);
  } else if constexpr (std::is_same_v<T, RawJson>) {
    value = node.to_raw();
  } else if constexpr (std::is_same_v<T, Bytes>) {
    value = detail::read_bytes(node);
  } else if constexpr (DescribedEnum<T>) {
    const std::optional<T> known = parse_enum<T>(node.as_string());
    if (!known && !node.as_string().empty()) node.mismatch("a known value");
    value = known.value_or(value);
  } else if constexpr (detail::Indirect<T>) {
    std::remove_cvref_t<decltype(*value)> content{};
    read_json(node, content);
    if constexpr (requires { value.has_value(); }) {
      value = std::move(content);
    } else {
      value = share(std::move(content));
    }
  } else if constexpr (Described<T>) {
    read_json_fields(node, value);
  } else {
    detail::read_container(node, value);
  }
}

// Writes `"key": value` inside an object that the caller has opened.
template <class T>
void write_json_member(JsonWriter& out, std::string_view key, const T& value) {
  out.key(key);
  write_json(out, value);
}

template <class T>
std::string to_json(const T& value, JsonStyle style = JsonStyle::api) {
  JsonWriter out(style);
  write_json(out, value);
  return out.take();
}

template <class T>
Result<T> from_json(JsonNode node) {
  try {
    T value{};
    read_json(node, value);
    return value;
  } catch (const JsonMismatch& mismatch) {
    return mismatch.to_error();
  }
}

template <class T>
Result<T> from_json(std::string_view text) {
  const auto document = JsonDocument::parse(text);
  if (!document) return document.error();
  return from_json<T>(document->root());
}

}  // namespace berth

// A large struct's codec is compiled once: DECLARE in its header, DEFINE in one source file. Both
// go in namespace berth.
#define BERTH_DECLARE_JSON(Type)                                          \
  extern template void write_json_fields<Type>(JsonWriter&, const Type&); \
  extern template void read_json_fields<Type>(JsonNode, Type&) /* NOLINT(bugprone-macro-parentheses) */
#define BERTH_DEFINE_JSON(Type)                                    \
  template void write_json_fields<Type>(JsonWriter&, const Type&); \
  template void read_json_fields<Type>(JsonNode, Type&) /* NOLINT(bugprone-macro-parentheses) */
