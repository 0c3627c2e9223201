#include "model/job_outline.hpp"

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/json.hpp"

// The rule: a number, string or map is a field, a struct or a list is a block, and each has its JSON name.
// So a new field of the model shows in diffs by itself. The table holds where Nomad's diffs depart from that.
namespace berth {
namespace {

enum class Form : uint8_t {
  by_type,
  hidden,
  minor,   // Nomad's diffs lack it, so it shows only where it is the change.
  joined,  // A list, as one field with commas.
  block,   // A map, as a block of its own.
  spread,  // A map, as the fields of its owner, without its own name.
};

struct Exception {
  const void* field = nullptr;
  Form form = Form::by_type;
  std::string_view name;
};

// Gives each field an address by which to look it up.
template <auto Pointer>
constexpr char key = 0;

template <auto Pointer>
constexpr Exception as(Form form, std::string_view name = "") {
  return {&key<Pointer>, form, name};
}

template <auto Pointer>
constexpr Exception as(std::string_view name) {
  return as<Pointer>(Form::by_type, name);
}

constexpr auto exceptions = std::to_array<Exception>({
    as<&Job::id>(Form::hidden),
    as<&Job::task_groups>(Form::hidden),
    as<&Job::update>(Form::hidden),  // The groups have inherited it.
    as<&Job::payload>(Form::hidden),
    as<&Job::nomad_token_id>(Form::hidden),
    as<&Job::status>(Form::hidden),
    as<&Job::status_description>(Form::hidden),
    as<&Job::stable>(Form::hidden),
    as<&Job::version>(Form::hidden),
    as<&Job::submit_time>(Form::hidden),
    as<&Job::create_index>(Form::hidden),
    as<&Job::modify_index>(Form::hidden),
    as<&Job::job_modify_index>(Form::hidden),
    as<&Job::version_tag>(Form::hidden),
    as<&Job::constraints>("Constraint"),
    as<&Job::affinities>("Affinity"),
    as<&Job::spreads>(Form::minor, "Spread"),
    as<&JobUiConfig::links>("Link"),
    as<&JobUiLink::url>("Url"),

    as<&TaskGroup::name>(Form::hidden),
    as<&TaskGroup::tasks>(Form::hidden),
    as<&TaskGroup::constraints>("Constraint"),
    as<&TaskGroup::affinities>("Affinity"),
    as<&TaskGroup::spreads>(Form::minor, "Spread"),
    as<&TaskGroup::volumes>("Volume"),
    as<&TaskGroup::networks>("Network"),
    as<&TaskGroup::services>("Service"),
    as<&TaskGroup::shutdown_delay>(Form::minor),
    as<&UpdateStrategy::stagger>(Form::minor),
    as<&ScalingPolicy::type>(Form::minor),
    as<&ScalingPolicy::id>(Form::hidden),
    as<&ScalingPolicy::namespace_>(Form::hidden),
    as<&ScalingPolicy::target>(Form::hidden),
    as<&ScalingPolicy::create_index>(Form::hidden),
    as<&ScalingPolicy::modify_index>(Form::hidden),
    as<&VolumeRequest::owner>(Form::minor),

    as<&NetworkResource::reserved_ports>("Static Port"),
    as<&NetworkResource::dynamic_ports>("Dynamic Port"),
    as<&NetworkResource::cni>("CNIConfig"),
    as<&CniConfig::args>(Form::spread),
    as<&DnsConfig::servers>(Form::joined),
    as<&DnsConfig::searches>(Form::joined),
    as<&DnsConfig::options>(Form::joined),

    as<&Service::checks>("Check"),
    as<&ServiceCheck::header>(Form::block),
    as<&ServiceCheck::args>(Form::minor),
    as<&ServiceCheck::advertise>(Form::minor),

    as<&Task::name>(Form::hidden),
    as<&Task::lifecycle>(Form::minor),
    as<&Task::constraints>("Constraint"),
    as<&Task::affinities>("Affinity"),
    as<&Task::services>("Service"),
    as<&Task::restart_policy>(Form::minor),
    as<&Task::artifacts>("Artifact"),
    as<&Task::templates>("Template"),
    as<&Task::volume_mounts>("VolumeMount"),
    as<&Task::csi_plugin_config>(Form::minor),
    as<&Task::scaling_policies>(Form::minor, "Scaling"),
    as<&Task::secrets>("Secret"),
    as<&Task::identities>("Identity"),
    as<&Task::actions>("Action"),
    as<&Resources::networks>("Network"),
    as<&Resources::devices>("Device"),
    as<&RequestedDevice::constraints>(Form::minor, "Constraint"),
    as<&RequestedDevice::affinities>(Form::minor, "Affinity"),
    as<&Template::wait>("Template"),
});

template <auto Pointer>
consteval Exception exception_for() {
  for (const Exception& exception : exceptions) {
    if (exception.field == &key<Pointer>) return exception;
  }
  return {};
}

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_same_v<T, std::string> || std::is_same_v<T, Duration>;

// A block of such a type is never edited, only deleted and added.
template <class T>
concept KnownByContent =
    std::is_same_v<T, Constraint> || std::is_same_v<T, Affinity> || std::is_same_v<T, NetworkResource>;

template <class T>
std::string identity_of(const T& object) {
  if constexpr (KnownByContent<T>) return to_json(object);
  if constexpr (requires { object.name; }) return to_json(object.name);
  if constexpr (requires { object.label; }) return object.label;
  if constexpr (requires { object.attribute; }) return object.attribute;
  if constexpr (requires { object.dest_path; }) return *object.dest_path;
  if constexpr (requires { object.relative_dest; }) return *object.relative_dest;
  if constexpr (requires { object.volume; }) return *object.volume;
  return "";
}

void add_entry(Outline& owner, std::string name, std::string value) {
  owner.fields[std::move(name)] = {.value = std::move(value), .is_entry = true};
}

// As in `mount[0][target]`.
void flatten(Outline& owner, const std::string& path, JsonNode node) {
  size_t index = 0;
  switch (node.kind()) {
    case JsonNode::Kind::object:
      return node.for_each_member([&](std::string_view name, JsonNode member) {
        flatten(owner, path.empty() ? std::string(name) : fmt::format("{}[{}]", path, name), member);
      });
    case JsonNode::Kind::array:
      return node.for_each_item(
          [&](JsonNode item) { flatten(owner, fmt::format("{}[{}]", path, index++), item); });
    case JsonNode::Kind::string:
      return add_entry(owner, path, std::string(node.as_string()));
    case JsonNode::Kind::null:
      return;
    default:
      return add_entry(owner, path, node.to_raw().text);
  }
}

void add_free_form(Outline& owner, const std::string& name, const std::string& json) {
  Outline content{.name = name};
  if (const auto document = JsonDocument::parse(json)) flatten(content, "", document->root());
  if (!content.fields.empty()) owner.blocks.push_back(std::move(content));
}

template <Described T>
Outline outline_block(const T& object);

template <Form How, class T>
void add(Outline& owner, const std::string& name, const T& value) {
  if constexpr (detail::Indirect<T>) {
    if (value) add<How>(owner, name, *value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    owner.fields[name] = {.value = value, .is_minor = How == Form::minor};
  } else if constexpr (Scalar<T>) {
    add<How>(owner, name, to_json(value));
  } else if constexpr (std::is_same_v<T, RawJson>) {
    add_free_form(owner, name, value.text);
  } else if constexpr (How == Form::block) {
    add_free_form(owner, name, to_json(value));
  } else if constexpr (How == Form::joined) {
    add<How>(owner, name, join(value, ","));
  } else if constexpr (std::is_same_v<T, StringList>) {
    if (!value.empty())
      owner.blocks.push_back({.name = name, .is_minor = How == Form::minor, .items = value});
  } else if constexpr (std::is_same_v<T, StringMap>) {
    for (const auto& [entry, text] : value) {
      add_entry(owner, How == Form::spread ? entry : fmt::format("{}[{}]", name, entry), text);
    }
  } else if constexpr (Described<T>) {
    Outline& added = owner.blocks.emplace_back(outline_block(value));
    added.name = name;
    added.is_minor = How == Form::minor;
  } else if constexpr (detail::Mapping<T>) {
    for (const auto& [label, item] : value) {
      add<How>(owner, name, item);
    }
  } else {
    for (const auto& item : value) {
      add<How>(owner, name, item);
    }
  }
}

template <Described T>
Outline outline_block(const T& object) {
  Outline outline{.identity = identity_of(object)};
  for_each_field<T>([&](auto field) {
    constexpr auto pointer = decltype(field)::pointer;
    constexpr Exception exception = exception_for<pointer>();
    if constexpr (exception.form != Form::hidden) {
      const std::string name =
          exception.name.empty() ? detail::json_name<T, pointer>(field.name) : std::string(exception.name);
      add<exception.form>(outline, name, object.*pointer);
    }
  });
  if constexpr (KnownByContent<T> || std::is_same_v<T, DnsConfig>) {
    std::erase_if(outline.fields, [](const auto& field) { return field.second.value.empty(); });
  }
  if constexpr (std::is_same_v<T, Port>) {
    if (object.value == 0) outline.fields.erase("Value");
    if (object.value == 0) outline.fields.erase("IgnoreCollision");
  }
  return outline;
}

}  // namespace

Outline outline_of(const Job& job) {
  return outline_block(job);
}

Outline outline_of(const TaskGroup& group) {
  return outline_block(group);
}

Outline outline_of(const Task& task) {
  return outline_block(task);
}

}  // namespace berth
