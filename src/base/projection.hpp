#pragma once

#include <string_view>
#include <type_traits>

#include "base/fields.hpp"

namespace berth {

// A `View` that holds each field of `source` whose name it shares, such as a list's row made from the
// whole object. An optional gives its value, if it has one. Fields of other types are left alone.
template <Described View, Described Source>
View project(const Source& source) {
  View view{};
  for_each_field<View>([&](auto to) {
    for_each_field<Source>([&](auto from) {
      if constexpr (std::string_view(decltype(to)::name) == decltype(from)::name) {
        auto& target = view.*decltype(to)::pointer;
        const auto& value = source.*decltype(from)::pointer;
        using Target = std::remove_cvref_t<decltype(target)>;
        using Value = std::remove_cvref_t<decltype(value)>;
        if constexpr (std::is_same_v<Value, Target>) {
          target = value;
        } else if constexpr (std::is_same_v<Value, std::optional<Target>>) {
          if (value) target = *value;
        }
      }
    });
  });
  return view;
}

}  // namespace berth
