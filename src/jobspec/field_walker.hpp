#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fields.hpp"
#include "jobspec/block_reader.hpp"
#include "jobspec/free_form.hpp"
#include "jobspec/spelling.hpp"
#include "jobspec/values.hpp"

// Reads a block into any described struct of the model, by the rule in "jobspec/spelling.hpp".
// A struct that needs more declares read_content(BlockReader&, T&) in this namespace.
namespace berth::jobspec {

// One field of a struct, as a job file and as the model name it.
struct FieldName {
  std::string written;
  std::string_view member;
  Role role;
};

FieldName field_name(std::string_view member, const Spelling& spelling, bool repeats);

// Warns of a bare number where a duration was probably meant in seconds.
void warn_if_unitless(const Context& context, const Argument& argument);

// The arguments of the one block of that name, which holds a map. Nothing if there is no such block.
std::optional<std::vector<Argument>> read_entries(BlockReader& reader, const FieldName& name);

template <class T>
concept RepeatedBlock = Described<typename T::mapped_type> ||
                        (Described<typename T::value_type> && requires(T list) { list.emplace_back(); });

template <Described T>
consteval size_t label_count() {
  size_t count = 0;
  for_each_field<T>(
      [&](auto field) { count += spelling_of<decltype(field)::pointer>().role == Role::label ? 1 : 0; });
  return count;
}

template <Described T>
void read_fields(BlockReader& reader, T& object);

template <Described T>
void read_content(BlockReader& reader, T& object) {
  read_fields(reader, object);
}

template <Described T>
void read_block(const Context& context, const hcl::ExpandedBlock& block, T& object, Place& place) {
  if (context.has_given_up()) return;
  BlockReader reader(context, block, place);
  read_content(reader, object);
  reader.report_unknown();
}

template <class T>
void store(const Context& context, const Argument& argument, T& field, Place& place) {
  place.range = argument.name_range;
  place.value_range = argument.range;
  Status status = assign(argument.value, field);
  // HCL1 took a single value for a list of one.
  if constexpr (std::is_same_v<T, StringList>) {
    if (context.dialect == Dialect::hcl1 && argument.value.is_string()) {
      status = assign(hcl::Value::tuple({argument.value}), field);
    }
  }
  if (!status) return context.error(argument.range, status.error().within(argument.name).message);
  if constexpr (std::is_same_v<T, Duration> || std::is_same_v<T, std::optional<Duration>>) {
    warn_if_unitless(context, argument);
  }
}

template <class T>
void read_argument(BlockReader& reader, const FieldName& name, T& field) {
  const std::optional<Argument> argument = reader.argument(name.written, name.role == Role::required);
  if (argument) store(reader.context(), *argument, field, reader.place()[name.member]);
}

template <class T>
void read_field(BlockReader& reader, const FieldName& name, T& field) {
  read_argument(reader, name, field);
}

template <Described T>
void read_field(BlockReader& reader, const FieldName& name, std::optional<T>& field) {
  const std::optional<hcl::ExpandedBlock> block = reader.single_block(name.written);
  if (block) read_block(reader.context(), *block, field.emplace(), reader.place()[name.member]);
}

template <Described T>
void read_field(BlockReader& reader, const FieldName& name, List<T>& field) {
  for (const hcl::ExpandedBlock& block : reader.blocks(name.written, label_count<T>())) {
    if (reader.context().has_given_up()) return;
    Place& place = reader.place()[name.member][field.size()];
    read_block(reader.context(), block, field.emplace_back(), place);
  }
}

template <class T>
void read_field(BlockReader& reader, const FieldName& name, Map<T>& field) {
  if constexpr (Described<T>) {
    for (const hcl::ExpandedBlock& block : reader.blocks(name.written, 1)) {
      const std::string& key = block.labels.front().text;
      if (field.erase(key) > 0) {
        reader.context().warn(block.type_range,
                              fmt::format("this replaces an earlier {} {}", block.type, quote(key)));
      }
      Place& place = reader.place()[name.member];
      if (!place.range.source) place.range = block.type_range;
      read_block(reader.context(), block, field[key], place[key]);
    }
  } else if (name.role == Role::argument) {
    read_argument(reader, name, field);
  } else if (const std::optional<std::vector<Argument>> entries = read_entries(reader, name)) {
    field.written = true;
    for (const Argument& entry : *entries) {
      store(reader.context(), entry, field[std::string(entry.name)], reader.place()[name.member][entry.name]);
    }
  } else if (name.role == Role::block_or_argument) {
    read_argument(reader, name, field);
  }
}

void read_field(BlockReader& reader, const FieldName& name, RawJson& field);

template <Described T>
void read_fields(BlockReader& reader, T& object) {
  for_each_field<T>([&](auto field) {
    constexpr Spelling spelling = spelling_of<decltype(field)::pointer>();
    auto& value = object.*field.pointer;
    if constexpr (spelling.role == Role::label) {
      value = reader.block().labels.front().text;
    } else if constexpr (spelling.role != Role::unread) {
      static const FieldName name =
          field_name(field.name, spelling, RepeatedBlock<std::remove_reference_t<decltype(value)>>);
      read_field(reader, name, value);
    }
  });
}

}  // namespace berth::jobspec
