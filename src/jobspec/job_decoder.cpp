#include "jobspec/job_decoder.hpp"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <utility>

#include "jobspec/field_walker.hpp"
#include "model/driver_schema.hpp"

// The blocks that are more than their fields: shorthands, inheritance, and the few defaults that
// Nomad's parser fills in and `job run -output` therefore shows.
namespace berth::jobspec {

void read_content(BlockReader& reader, Constraint& constraint);
void read_content(BlockReader& reader, Affinity& affinity);
void read_content(BlockReader& reader, PeriodicConfig& periodic);
void read_content(BlockReader& reader, ScalingPolicy& policy);
void read_content(BlockReader& reader, Vault& vault);
void read_content(BlockReader& reader, ChangeScript& script);
void read_content(BlockReader& reader, Template& file);
void read_content(BlockReader& reader, Task& task);
void read_content(BlockReader& reader, TaskGroup& group);
void read_content(BlockReader& reader, Job& job);

namespace {

// `regexp = "x"` stands for `operator = "regexp"` and `value = "x"`. Of several, the last named wins.
template <class Comparison>
void read_operator_shorthands(BlockReader& reader, Comparison& comparison,
                              std::initializer_list<std::string_view> operators) {
  for (const std::string_view name : operators) {
    const std::optional<Argument> argument = reader.argument(name);
    if (!argument || argument->value == hcl::Value::string("")) continue;
    store(reader.context(), *argument, comparison.r_target, reader.place()["r_target"]);
    comparison.operand = name;
  }
  if (comparison.operand.empty()) comparison.operand = "=";
}

// Every `port` block is read as dynamic. Those with a number are static.
void separate_static_ports(const Context& context, NetworkResource& network, Place& place) {
  if (network.dynamic_ports.empty()) return;
  if (!network.reserved_ports.empty()) {
    context.warn(place["reserved_ports"][0].range,
                 "reserved_ports is ignored in a network that has port blocks",
                 "write a port block with static");
  }
  List<Port> ports = std::exchange(network.dynamic_ports, {});
  Place port_places = place.take("dynamic_ports");
  network.reserved_ports.clear();
  for (size_t i = 0; i < ports.size(); ++i) {
    const bool is_static = ports[i].value > 0;
    List<Port>& list = is_static ? network.reserved_ports : network.dynamic_ports;
    place[is_static ? "reserved_ports" : "dynamic_ports"][list.size()] = std::move(port_places[i]);
    list.push_back(std::move(ports[i]));
  }
}

void separate_static_ports(const Context& context, List<NetworkResource>& networks, Place& owner) {
  for (size_t i = 0; i < networks.size(); ++i) {
    separate_static_ports(context, networks[i], owner["networks"][i]);
  }
}

void separate_default_identity(Task& task, Place& place) {
  const auto found = std::ranges::find_if(task.identities, [](const WorkloadIdentity& identity) {
    return identity.name.empty() || identity.name == "default";
  });
  if (found == task.identities.end()) return;
  const auto index = static_cast<size_t>(found - task.identities.begin());
  Place& places = place["identities"];
  place["identity"] = std::move(places[index]);
  for (size_t i = index; i + 1 < task.identities.size(); ++i) {
    places[i] = std::move(places[i + 1]);
  }
  task.identity = std::move(*found);
  task.identities.erase(found);
  task.identities.written = true;
}

// A task's are labelled "cpu" or "mem", which gives their type.
void read_task_scaling(BlockReader& reader, Task& task) {
  std::map<std::string, hcl::Range> seen;
  for (const hcl::ExpandedBlock& block : reader.blocks("scaling", 1)) {
    const hcl::Label& label = block.labels.front();
    if (label.text != "cpu" && label.text != "mem") {
      reader.context().error(label.range, "a task's scaling block must be named \"cpu\" or \"mem\"");
    } else if (const auto [first, is_new] = seen.emplace(label.text, block.type_range); !is_new) {
      reader.report_repeat(block, first->second);
    } else {
      Place& place = reader.place()["scaling_policies"][task.scaling_policies.size()];
      read_block(reader.context(), block, task.scaling_policies.emplace_back(), place);
    }
  }
}

// The `vault` and `secret` blocks of a job or group, which the model keeps only in tasks.
class SharedCredentials {
 public:
  explicit SharedCredentials(BlockReader& reader)
      : context_(reader.context()),
        vault_(reader.single_block("vault")),
        secrets_(reader.blocks("secret", 1)) {
    // Their faults are reported even if no task takes them.
    Task unused;
    Place nowhere;
    give_to(unused, nowhere);
  }

  void give_to(TaskGroup& group, Place& place) const {
    for (size_t i = 0; i < group.tasks.size(); ++i) {
      give_to(group.tasks[i], place["tasks"][i]);
    }
  }

 private:
  void give_to(Task& task, Place& place) const {
    if (vault_ && !task.vault) read_block(context_, *vault_, task.vault.emplace(), place["vault"]);
    for (const hcl::ExpandedBlock& secret : secrets_) {
      if (context_.has_given_up()) return;
      Place& secret_place = place["secrets"][task.secrets.size()];
      read_block(context_, secret, task.secrets.emplace_back(), secret_place);
    }
  }

  const Context& context_;
  std::optional<hcl::ExpandedBlock> vault_;
  std::vector<hcl::ExpandedBlock> secrets_;
};

// A task outside any group gets a group of its own name.
void read_lone_tasks(BlockReader& reader, Job& job) {
  for (const hcl::ExpandedBlock& block : reader.blocks("task", 1)) {
    if (reader.context().has_given_up()) return;
    Place& place = reader.place()["task_groups"][job.task_groups.size()];
    place.range = block.type_range;
    TaskGroup& group = job.task_groups.emplace_back();
    group.name = block.labels.front().text;
    read_block(reader.context(), block, group.tasks.emplace_back(), place["tasks"][0]);
  }
}

// The arguments and blocks that a block of type T takes, found by reading an empty one.
template <class T>
std::vector<std::string> names_in() {
  hcl::Environment sealed;
  Diagnostics ignored;
  hcl::Evaluator evaluator(sealed, ignored);
  const Context context{evaluator};
  const hcl::Body empty;
  const hcl::ExpandedBlock block{.labels = {{}}, .body = &empty};
  Place nowhere;
  BlockReader reader(context, block, nowhere);
  T object;
  read_content(reader, object);
  const std::vector<std::string_view> names = reader.known_names();
  return {names.begin(), names.end()};
}

template <class T>
bool takes(std::string_view name) {
  return std::ranges::count(names_in<T>(), name) > 0;
}

// For a field of type T: nothing, unless it holds blocks.
template <class T>
void gather_vocabulary(const std::string& path, std::vector<BlockVocabulary>& blocks) {
  if constexpr (Described<T>) {
    static const char kind = 0;
    blocks.push_back({path, &kind, names_in<T>()});
    for_each_field<T>([&](auto field) {
      using Field = std::remove_cvref_t<decltype(std::declval<T>().*field.pointer)>;
      constexpr Spelling spelling = spelling_of<decltype(field)::pointer>();
      if constexpr (spelling.role != Role::unread) {
        gather_vocabulary<Field>(path + "." + field_name(field.name, spelling, RepeatedBlock<Field>).written,
                                 blocks);
      }
    });
  } else if constexpr (requires { typename T::mapped_type; }) {
    gather_vocabulary<typename T::mapped_type>(path, blocks);
  } else if constexpr (requires { typename T::value_type; }) {
    gather_vocabulary<typename T::value_type>(path, blocks);
  }
}

bool is_driver_setting(std::string_view name) {
  return std::ranges::any_of(driver_schemas(), [&](const DriverSchema& schema) {
    return std::ranges::find(schema.keys, name, &ConfigKey::name) != schema.keys.end();
  });
}

std::string hint_if_misplaced(std::string_view name, std::string_view block_type) {
  if (name == "vault_token" || name == "consul_token") return "jobs no longer carry tokens, so remove it";
  if (name == "variable" || name == "variables" || name == "locals")
    return "it belongs at the top of the file";
  if (block_type == "task" && is_driver_setting(name)) return "it belongs in the task's config block";

  std::vector<std::string_view> homes;
  if (takes<Job>(name)) homes.emplace_back("job");
  if (takes<TaskGroup>(name)) homes.emplace_back("group");
  if (takes<Task>(name)) homes.emplace_back("task");
  if (homes.empty()) {
    if (takes<Resources>(name)) homes.emplace_back("resources");
    if (takes<NetworkResource>(name)) homes.emplace_back("network");
    if (takes<Service>(name)) homes.emplace_back("service");
    if (takes<UpdateStrategy>(name)) homes.emplace_back("update");
  }
  return homes.empty() ? "" : "it belongs in " + join(homes, " or ");
}

}  // namespace

void read_content(BlockReader& reader, Constraint& constraint) {
  read_fields(reader, constraint);
  read_operator_shorthands(reader, constraint, {"version", "semver", "regexp", "set_contains"});
  const Context& context = reader.context();
  if (const std::optional<Argument> argument = reader.argument("distinct_hosts")) {
    bool distinct = false;
    store(context, *argument, distinct, reader.place()["operand"]);
    constraint.operand = "distinct_hosts";
    constraint.r_target = distinct ? "true" : "false";
  }
  if (const std::optional<Argument> argument = reader.argument("distinct_property")) {
    store(context, *argument, constraint.l_target, reader.place()["l_target"]);
    constraint.operand = "distinct_property";
  }
  for (const std::string_view name : {"set_contains_all", "set_contains_any", "is_set", "is_not_set"}) {
    if (const std::optional<Argument> argument = reader.argument(name)) {
      context.warn(argument->name_range, fmt::format("{} has no effect as an argument", name),
                   fmt::format("write operator = \"{}\"", name));
    }
  }
}

void read_content(BlockReader& reader, Affinity& affinity) {
  read_fields(reader, affinity);
  read_operator_shorthands(
      reader, affinity,
      {"version", "semver", "regexp", "set_contains_any", "set_contains_all", "set_contains"});
}

void read_content(BlockReader& reader, PeriodicConfig& periodic) {
  read_fields(reader, periodic);
  if (periodic.spec || periodic.specs.written) periodic.spec_type = "cron";
}

void read_content(BlockReader& reader, ScalingPolicy& policy) {
  read_fields(reader, policy);
  const hcl::ExpandedBlock& block = reader.block();
  const std::string type = block.labels.empty() ? "horizontal" : "vertical_" + block.labels.front().text;
  if (!policy.type.empty() && policy.type != type) {
    reader.context().error(reader.place()["type"].range,
                           fmt::format("the type of this scaling block can only be {}", quote(type)));
  }
  policy.type = type;
  if (block.labels.empty() && !policy.max) reader.argument("max", true);
}

void read_content(BlockReader& reader, Vault& vault) {
  vault = {.env = true, .disable_file = false, .change_mode = "restart"};
  read_fields(reader, vault);
}

void read_content(BlockReader& reader, ChangeScript& script) {
  script = {.command = "", .timeout = 5s, .fail_on_error = false};
  script.args.written = true;
  read_fields(reader, script);
}

void read_content(BlockReader& reader, Template& file) {
  file = {.change_mode = "restart", .splay = 5s, .perms = "0644", .err_missing_key = false};
  read_fields(reader, file);
}

void read_content(BlockReader& reader, Task& task) {
  read_fields(reader, task);
  read_task_scaling(reader, task);
  separate_default_identity(task, reader.place());
  if (task.resources) {
    separate_static_ports(reader.context(), task.resources->networks, reader.place()["resources"]);
  }
}

void read_content(BlockReader& reader, TaskGroup& group) {
  read_fields(reader, group);
  separate_static_ports(reader.context(), group.networks, reader.place());
  SharedCredentials(reader).give_to(group, reader.place());
}

void read_content(BlockReader& reader, Job& job) {
  job.id = job.name = reader.block().labels.front().text;
  read_lone_tasks(reader, job);
  read_fields(reader, job);
  const SharedCredentials credentials(reader);
  for (size_t i = 0; i < job.task_groups.size(); ++i) {
    credentials.give_to(job.task_groups[i], reader.place()["task_groups"][i]);
  }
}

std::vector<BlockVocabulary> job_vocabulary() {
  std::vector<BlockVocabulary> blocks;
  gather_vocabulary<Job>("job", blocks);
  return blocks;
}

Job decode_job(const hcl::Body& file, const hcl::Scope& scope, hcl::Evaluator& evaluator, Dialect dialect,
               Place& place) {
  const Context context{evaluator, dialect, hint_if_misplaced};
  const hcl::ExpandedBlock whole_file{.type_range = file.range, .body = &file, .scope = scope};
  BlockReader reader(context, whole_file, place);
  for (const std::string_view type : {"variable", "variables", "locals"}) {
    reader.allow_blocks(type);
  }
  const std::optional<hcl::ExpandedBlock> block = reader.single_block("job", 1);
  reader.report_unknown();

  Job job;
  if (block) {
    read_block(context, *block, job, place);
  } else if (!has_errors(evaluator.diagnostics())) {
    context.error(file.range, "the file has no job block", "write job \"NAME\" { ... }");
  }
  return job;
}

}  // namespace berth::jobspec
