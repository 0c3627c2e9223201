#include "config/decode.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "config/container_config.hpp"
#include "config/process_plugins.hpp"
#include "config/scalars.hpp"
#include "hcl/hcl1.hpp"

namespace berth::config {
namespace {

// One attribute or block of a body.
struct Item {
  std::string key;
  hcl::Range key_range;
  hcl::ExpressionRef expression;          // Null for a block.
  std::shared_ptr<const hcl::Body> body;  // Null for an attribute.
};

// Where the walk is.
struct Place {
  Findings& findings;
  std::string path;
  Gravity gravity = Gravity::error;
  bool lenient = false;

  Place inside(std::string_view key) const { return {findings, path_to(path, key), gravity, lenient}; }
  void fault(const hcl::Range& range, std::string problem, std::string hint = "") const {
    findings.add(gravity, range, std::move(problem), std::move(hint));
  }
};

// In HCL1, `a "b" { }` means `a { b { } }`.
hcl::Body without_labels(const hcl::Block& block) {
  if (block.labels.empty()) return block.body;
  hcl::Block inner{.type = block.labels.front().text,
                   .type_range = block.labels.front().range,
                   .labels = {block.labels.begin() + 1, block.labels.end()},
                   .body = block.body};
  return {.blocks = {std::move(inner)}, .range = block.body.range};
}

std::vector<Item> items_of(const hcl::Body& body) {
  std::vector<Item> items;
  for (const hcl::Attribute& attribute : body.attributes) {
    items.push_back({attribute.name, attribute.name_range, attribute.expression, nullptr});
  }
  for (const hcl::Block& block : body.blocks) {
    items.push_back(
        {block.type, block.type_range, nullptr, std::make_shared<hcl::Body>(without_labels(block))});
  }
  std::ranges::sort(items, {}, [](const Item& item) { return item.key_range.begin; });
  return items;
}

hcl::Value value_of(const Item& item) {
  return hcl::constant_value(*item.expression).value_or(hcl::Value());
}

// JSON that a program wrote has `null` or `[]` where there is no block.
bool expect_block(const Place& place, const Item& item) {
  if (item.body) return true;
  const hcl::Value value = value_of(item);
  if (!value.is_null() && !(value.is_sequence() && value.items().empty())) {
    place.fault(item.key_range, fmt::format("{} is a block", place.path),
                fmt::format("write {} {{ ... }}", item.key));
  }
  return false;
}

template <class T>
bool decode_scalar(const Place& place, const Item& item, T& into) {
  if (item.body) {
    place.fault(item.key_range, fmt::format("{} takes a value, not a block", place.path));
    return false;
  }
  hcl::Value value = value_of(item);
  if (value.is_null()) return false;
  // Files that are made from templates leave settings blank.
  if (place.lenient && value.is_string() && value.as_string().empty()) return false;
  if (std::is_same_v<T, Strings> && place.lenient && value.is_string()) value = hcl::Value::tuple({value});
  const Status read = read_scalar(value, into);
  if (!read) place.fault(item.expression->range, read.error().within(place.path).message);
  return read.ok();
}

// One field of a struct, with its type erased to keep the code small.
struct Slot {
  std::string_view key;
  void* target;
  void (*decode)(const Place&, const Item&, void* target);
};

// Nomad overlooks these keys one level above their own block, so working files have them there.
std::string_view home_of_stray(std::string_view path) {
  static const std::map<std::string_view, std::string_view> homes = {
      {"chroot_env", "client"},
      {"meta", "client"},
      {"options", "client"},
      {"servers", "client"},
      {"template", "client"},
      {"server_join", "client or server"},
      {"retry_join", "server_join"},
      {"start_join", "server_join"},
      {"datadog_tags", "telemetry"},
      {"enabled_schedulers", "server"},
      {"server.preemption_config", "default_scheduler_config"}};
  const auto home = homes.find(path);
  return home != homes.end() ? home->second : "";
}

void report_unknown(const Place& place, const Item& item, const std::vector<Slot>& slots) {
  if (const std::string_view home = home_of_stray(path_to(place.path, item.key)); !home.empty()) {
    return place.findings.add(Gravity::warning, item.key_range, fmt::format("{} is ignored here", item.key),
                              fmt::format("it belongs in the {} block", home));
  }
  std::vector<std::string_view> keys;
  keys.reserve(slots.size());
  for (const Slot& slot : slots) {
    keys.push_back(slot.key);
  }
  std::string problem = fmt::format("unknown {} {}", item.body ? "block" : "setting", quote(item.key));
  if (!place.path.empty()) problem += " in " + place.path;
  if (place.lenient) problem += " is ignored";
  place.findings.add(place.lenient ? Gravity::warning : place.gravity, item.key_range, std::move(problem),
                     did_you_mean(item.key, keys));
}

void fill_slots(const Place& place, const hcl::Body& body, const std::vector<Slot>& slots) {
  std::set<std::string_view> assigned;
  for (const Item& item : items_of(body)) {
    const auto slot = std::ranges::find_if(
        slots, [&](const Slot& candidate) { return equal_ignoring_case(candidate.key, item.key); });
    if (slot == slots.end()) {
      report_unknown(place, item, slots);
      continue;
    }
    const Place inner = place.inside(slot->key);
    if (item.expression && !assigned.insert(slot->key).second && !place.lenient) {
      place.fault(item.key_range, fmt::format("{} is set twice", inner.path), "remove one of them");
    }
    place.findings.written_at(inner.path, item.key_range);
    slot->decode(inner, item, slot->target);
  }
}

template <class T>
void decode_item(const Place& place, const Item& item, T& into);

template <class T>
void decode_erased(const Place& place, const Item& item, void* target) {
  decode_item(place, item, *static_cast<T*>(target));
}

template <Described T>
void collect_slots(T& object, std::vector<Slot>& slots) {
  for_each_field<T>([&](auto field) {
    auto& member = object.*field.pointer;
    using Member = std::remove_reference_t<decltype(member)>;
    if constexpr (Inlined<Member>) {
      collect_slots(member, slots);
    } else {
      slots.emplace_back(Slot{key_of(field.name), &member, decode_erased<Member>});
    }
  });
}

template <Described T>
void decode_body(Place place, const hcl::Body& body, T& into) {
  place.lenient = Lenient<T>;
  std::vector<Slot> slots;
  collect_slots(into, slots);
  fill_slots(place, body, slots);
}

template <class Map>
void decode_entries(const Place& place, const Item& item, Map& into) {
  constexpr bool of_blocks = !std::is_same_v<Map, StringTable>;
  for (const Item& entry : items_of(*item.body)) {
    if (of_blocks && !entry.body) {
      place.findings.add(Gravity::warning, item.key_range,
                         fmt::format("a {} block without a name is ignored", item.key),
                         fmt::format(R"(write {} "NAME" {{ ... }})", item.key));
      continue;
    }
    const Place inner = place.inside(entry.key);
    place.findings.written_at(inner.path, entry.key_range);
    decode_item(inner, entry, into[entry.key] = {});
  }
}

template <class T>
void decode_item(const Place& place, const Item& item, T& into) {
  if constexpr (is_instance<T, CheckedAtStart>) {
    decode_item({place.findings, place.path, Gravity::blocks_start, place.lenient}, item, into.value);
  } else if constexpr (is_instance<T, std::optional>) {
    typename T::value_type value{};
    if (decode_scalar(place, item, value)) into = std::move(value);
  } else if constexpr (requires { read_scalar(hcl::Value(), into); }) {
    decode_scalar(place, item, into);
  } else if (expect_block(place, item)) {
    if constexpr (std::is_same_v<T, RawBlock>) {
      into.body = item.body;
    } else if constexpr (is_instance<T, std::map>) {
      decode_entries(place, item, into);
    } else if constexpr (is_instance<T, std::vector>) {
      decode_body(place, *item.body, into.emplace_back());
    } else {
      decode_body(place, *item.body, into);
    }
  }
}

}  // namespace

AgentConfig decode(const hcl::Body& body, Findings& findings) {
  AgentConfig config;
  decode_body({findings}, body, config);
  return config;
}

template <class Config>
Config decode_plugin(const AgentConfig& agent, const std::string& name, Findings& findings) {
  Config config;
  const auto plugin = agent.plugin.find(name);
  if (plugin == agent.plugin.end() || !plugin->second.config.body) return config;
  decode_body({findings, "plugin." + name + ".config", Gravity::blocks_start}, *plugin->second.config.body,
              config);
  return config;
}

template RawExecConfig decode_plugin(const AgentConfig&, const std::string&, Findings&);
template ExecConfig decode_plugin(const AgentConfig&, const std::string&, Findings&);
template DockerConfig decode_plugin(const AgentConfig&, const std::string&, Findings&);
template PodmanConfig decode_plugin(const AgentConfig&, const std::string&, Findings&);
template QemuConfig decode_plugin(const AgentConfig&, const std::string&, Findings&);

}  // namespace berth::config
