#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/fields.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/values.hpp"
#include "hcl/hcl1.hpp"

namespace berth::cli {

// Fills a struct from a file of constants. "EnabledTaskDrivers" is the same key as "enabled_task_drivers".
class SpecReader {
 public:
  explicit SpecReader(Diagnostics& diagnostics, std::span<const std::string_view> unsupported_keys = {})
      : diagnostics_(diagnostics), unsupported_keys_(unsupported_keys) {}

  template <Described T>
  void read(const hcl::Body& body, T& object) {
    for (const hcl::Attribute& attribute : body.attributes) {
      const hcl::Value value = hcl::constant_value(*attribute.expression).value_or(hcl::Value());
      if (value.is_null()) continue;
      with_field(object, attribute.name, attribute.name_range, [&](auto& field) {
        const Status assigned = assign(value, field);
        if (!assigned) error(attribute.expression->range, assigned.error().within(attribute.name).message);
      });
    }
    for (const hcl::Block& block : body.blocks) {
      with_field(object, block.type, block.type_range, [&](auto& field) { read_block(block, field); });
    }
  }

 private:
  // What the API shows, and the server decides.
  static constexpr std::array<std::string_view, 3> ignored_keys = {"create_index", "modify_index", "hash"};

  static bool same_key(std::string_view left, std::string_view right) {
    return equal_ignoring_case(replace_all(left, "_", ""), replace_all(right, "_", ""));
  }

  static bool is_among(std::string_view key, std::span<const std::string_view> keys) {
    return std::ranges::any_of(keys, [&](std::string_view known) { return same_key(key, known); });
  }

  template <class T, class Visit>
  void with_field(T& object, const std::string& key, const hcl::Range& where, const Visit& visit) {
    if (is_among(key, ignored_keys)) return;
    if (is_among(key, unsupported_keys_))
      return error(where, fmt::format("Berth does not support {} here", quote(key)));
    std::vector<std::string_view> names;
    for_each_field<T>([&](auto field) {
      names.push_back(field.name);
      if (same_key(key, field.name)) visit(object.*field.pointer);
    });
    if (!is_among(key, names)) error(where, "unknown argument " + quote(key), did_you_mean(key, names));
  }

  static Status assign(const hcl::Value& value, std::string& field) {
    Result<std::string> text = hcl::to_text(value);
    if (!text) return text.error();
    field = *std::move(text);
    return {};
  }

  static Status assign(const hcl::Value& value, std::optional<bool>& field) {
    const Result<std::string> text = hcl::to_text(value);
    field = text ? parse_bool(*text) : std::nullopt;
    if (!field) return invalid("expected true or false, got {}", value.describe());
    return {};
  }

  static Status assign(const hcl::Value& value, StringList& field) {
    if (!value.is_sequence()) return invalid("expected a list, got {}", value.describe());
    for (const hcl::Value& item : value.items()) {
      if (Status assigned = assign(item, field.emplace_back()); !assigned) return assigned;
    }
    return {};
  }

  template <class T>
  static Status assign(const hcl::Value& value, T& /*field*/) {
    return invalid("expected a block, got {}", value.describe());
  }

  template <Described T>
  void read_block(const hcl::Block& block, std::optional<T>& field) {
    read(block.body, field ? *field : field.emplace());
  }

  void read_block(const hcl::Block& block, StringMap& field) {
    for (const hcl::Attribute& attribute : block.body.attributes) {
      const hcl::Value value = hcl::constant_value(*attribute.expression).value_or(hcl::Value());
      const Status assigned = assign(value, field[attribute.name]);
      if (!assigned) error(attribute.expression->range, assigned.error().within(attribute.name).message);
    }
    for (const hcl::Block& inner : block.body.blocks) {
      error(inner.type_range, fmt::format("{} must be a string", quote(inner.type)));
    }
  }

  template <class T>
  void read_block(const hcl::Block& block, T& /*field*/) {
    error(block.type_range, fmt::format("{} is an argument, not a block", quote(block.type)));
  }

  void error(const hcl::Range& where, std::string problem, std::string hint = "") {
    hcl::report(diagnostics_, hcl::error_at(where, std::move(problem), std::move(hint)));
  }

  Diagnostics& diagnostics_;
  std::span<const std::string_view> unsupported_keys_;
};

}  // namespace berth::cli
