#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "tmpl/lookups/consul_types.hpp"
#include "tmpl/strings.hpp"

// Functions that sort the results of lookups into maps.
namespace berth::tmpl {
namespace {

constexpr Type lists_by_name{"map[string][]interface {}", Kind::map, &types::list, &types::string};
constexpr Type lists_by_number{"map[int][]interface {}", Kind::map, &types::list, &types::int_};
constexpr Type instances_by_name{"map[string][]*dependency.HealthService", Kind::map, &consul::instances,
                                 &types::string};
constexpr Type pairs_by_key{"map[string]*dependency.KeyPair", Kind::map, &consul::pair, &types::string};
constexpr Type pairs_by_folder{"map[string]map[string]*dependency.KeyPair", Kind::map, &pairs_by_key,
                               &types::string};

class Grouper {
 public:
  explicit Grouper(Heap& heap) : heap_(heap) {}

  void add(const Value& key, const Value& item) {
    heap_.spend(4);
    groups_.try_emplace(key, heap_).first->second.add(item);
  }

  Value finish(const Type& type) {
    const Value map = heap_.map(type);
    for (auto& [key, items] : groups_) {
      heap_.set(map, key, items.finish(*type.element));
    }
    return map;
  }

 private:
  Heap& heap_;
  std::map<Value, ListBuilder, KeyOrder> groups_;
};

std::span<const Value> list_of_type(const Call& call, size_t argument, const Type& type) {
  if (call[argument].is_none()) return {};
  if (!call[argument].is(type)) call.refuse_type(argument, type.name);
  return call[argument].items();
}

std::span<const Value> services_with(const Call& call, std::string_view field) {
  if (call[0].is_none()) return {};
  if (call[0].kind() != Kind::list ||
      std::ranges::count(call[0].type().element->fields, field, &Field::name) == 0) {
    call.refuse_type(0, "a list of services");
  }
  return call[0].items();
}

Value group_by_tag(Call& call) {
  Grouper groups(call.heap());
  for (const Value& service : services_with(call, "Tags")) {
    call.heap().spend(1);
    for (const Value& tag : service.field("Tags").items()) {
      groups.add(tag, service);
    }
  }
  return groups.finish(lists_by_name);
}

Value group_by_port(Call& call) {
  Grouper groups(call.heap());
  for (const Value& service : services_with(call, "Port")) {
    groups.add(service.field("Port"), service);
  }
  return groups.finish(lists_by_number);
}

// `key` may end in "|int", which pads the number so that the groups sort by it.
std::string meta_group_name(const Call& call, const Value& instance, std::string_view key) {
  const Value* found = instance.field("ServiceMeta").find(without_suffix(key, "|int"));
  const std::string_view value = found == nullptr ? "" : found->as_string();
  if (!key.ends_with("|int")) return value.empty() ? fmt::format("_no_{}_", key) : std::string(value);
  const std::optional<int64_t> number = value.empty() ? 0 : read_integer(value);
  if (!number) call.refuse(0, "names a meta value that is not an integer");
  return fmt::format("{:05}", *number);
}

char32_t plain_or_underscore(char32_t code) {
  return code < 0x80 && (is_word_byte(static_cast<char>(code)) || code == '-') ? code : '_';
}

Value group_by_meta(Call& call) {
  const Value keys = split_text(call.heap(), call.text(0), ",");
  Grouper groups(call.heap());
  for (const Value& instance : list_of_type(call, 1, consul::instances)) {
    Buffer name(call.heap());
    for (const Value& key : keys.items()) {
      call.heap().spend(4);
      if (&key != keys.items().data()) name.add('_');
      name.add(meta_group_name(call, instance, key.as_string()));
    }
    groups.add(map_codes(call.heap(), name.text(), plain_or_underscore), instance);
  }
  return groups.finish(instances_by_name);
}

Value inner_map(Heap& heap, const Value& outer, std::string_view key, const Type& type) {
  heap.spend(2 + key.size() / bytes_per_step);
  if (outer.find(key) == nullptr) heap.set(outer, key, heap.map(type));
  return *outer.find(key);
}

Value group_by_folder(Call& call) {
  Heap& heap = call.heap();
  const Value folders = heap.map(pairs_by_folder);
  for (const Value& pair : list_of_type(call, 0, consul::pairs)) {
    heap.spend(2);
    const auto [folder, key] = cut(pair.field("Key").as_string(), "/");
    if (key.empty()) continue;
    std::vector<Value> fields(pair.items().begin(), pair.items().end());
    fields[field_index(consul::pair, "Key")] = Value::view(key);
    heap.set(inner_map(heap, folders, folder, pairs_by_key), key, heap.list(std::move(fields), consul::pair));
  }
  return folders;
}

void put_at_path(Call& call, Value map, std::string_view path, const Value& value) {
  while (path.find('/') != std::string_view::npos) {
    const auto [folder, rest] = cut(path, "/");
    map = inner_map(call.heap(), map, folder, types::dict);
    if (!map.is(types::dict)) call.refuse(0, "has a key that is both a value and a folder");
    path = rest;
  }
  if (!path.empty()) call.heap().set(map, path, value);
}

Value explode_pairs(Call& call) {
  const Value tree = call.heap().map();
  for (const Value& pair : list_of_type(call, 0, consul::pairs)) {
    put_at_path(call, tree, pair.field("Key").as_string(), pair.field("Value"));
  }
  return tree;
}

Value explode_map(Call& call) {
  const Value tree = call.heap().map();
  for (const auto& [path, value] : call[0].members()) {
    put_at_path(call, tree, path.as_string(), value);
  }
  return tree;
}

constexpr auto grouping_table = std::to_array<Function>({
    {"byTag", "a", group_by_tag},
    {"byPort", "a", group_by_port},
    {"byMeta", "sa", group_by_meta},
    {"byKey", "a", group_by_folder},
    {"explode", "a", explode_pairs},
    {"explodeMap", "m", explode_map},
});

}  // namespace

std::span<const Function> grouping_functions() {
  return grouping_table;
}

}  // namespace berth::tmpl
