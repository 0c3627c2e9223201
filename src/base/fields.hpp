#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <boost/describe/enumerators.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>

// A struct lists its fields once, with BOOST_DESCRIBE_STRUCT, and every walker reads that list.
namespace berth {

// How one field departs from the defaults. Declare with BERTH_FIELD after the struct.
struct FieldOptions {
  const char* wire = nullptr;  // Its JSON name, where wire_name() would not give it.
  bool omit_empty = false;     // Left out of JSON when zero, empty or unset.
  bool unix_nanos = false;     // A Timestamp written as a number.
  bool api_only = false;       // Derived from other objects: shown, but not stored or sent to agents.
  bool internal = false;       // Stored and sent to agents, but never shown.
};

template <auto Pointer>
struct FieldTag {};

constexpr FieldOptions field_options(...) {
  return {};
}

// BERTH_FIELD(Allocation, create_time, .unix_nanos = true)
#define BERTH_FIELD(Type, member, ...)                                                               \
  [[maybe_unused]] constexpr ::berth::FieldOptions field_options(const Type*,                        \
                                                                 ::berth::FieldTag<&Type::member>) { \
    return {__VA_ARGS__};                                                                            \
  }

template <class T, auto Pointer>
constexpr FieldOptions options_of() {
  return field_options(static_cast<const T*>(nullptr), FieldTag<Pointer>{});
}

template <class T>
concept Described = boost::describe::has_describe_members<T>::value;

template <class T>
using FieldsOf = boost::describe::describe_members<T, boost::describe::mod_public>;

namespace detail {

struct Anything {
  template <class T>
  operator T() const;
};

template <class T, size_t... I>
constexpr bool accepts_initialisers(std::index_sequence<I...>) {
  return requires { T{(void(I), Anything{})...}; };
}

}  // namespace detail

// Calls `visit` with a descriptor that has `name` and `pointer`, for each field in order.
template <Described T, class Visit>
constexpr void for_each_field(Visit&& visit) {
  constexpr size_t listed = boost::mp11::mp_size<FieldsOf<T>>::value;
  static_assert(!detail::accepts_initialisers<T>(std::make_index_sequence<listed + 1>()),
                "a field is missing from BOOST_DESCRIBE_STRUCT");
  boost::mp11::mp_for_each<FieldsOf<T>>(std::forward<Visit>(visit));
}

// "memory_max_mb" gives "MemoryMaxMB". A final underscore, which avoids a keyword, is dropped.
std::string wire_name(std::string_view member);

// "job_register" gives "job-register".
std::string wire_value(std::string_view enumerator);

template <class Enum>
concept DescribedEnum = boost::describe::has_describe_enumerators<Enum>::value;

template <DescribedEnum Enum>
const std::vector<std::pair<Enum, std::string>>& wire_values() {
  static const auto values = [] {
    std::vector<std::pair<Enum, std::string>> list;
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>(
        [&](auto enumerator) { list.emplace_back(enumerator.value, wire_value(enumerator.name)); });
    return list;
  }();
  return values;
}

template <DescribedEnum Enum>
std::string to_string(Enum value) {
  for (const auto& [known, text] : wire_values<Enum>()) {
    if (known == value) return text;
  }
  return "";
}

template <DescribedEnum Enum>
std::optional<Enum> parse_enum(std::string_view text) {
  for (const auto& [value, known] : wire_values<Enum>()) {
    if (known == text) return value;
  }
  return std::nullopt;
}

}  // namespace berth
