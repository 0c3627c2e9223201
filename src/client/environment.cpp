#include "client/environment.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/random.hpp"

namespace berth::client {
namespace {

// What a shell could not refer to becomes an underscore. Nomad keeps dots.
std::string clean_name(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '.'; }, '_');
  return name;
}

std::string address_of(const std::string& ip, int port) {
  return ip.find(':') == std::string::npos ? fmt::format("{}:{}", ip, port)
                                           : fmt::format("[{}]:{}", ip, port);
}

// As in "0-2,7".
std::string format_cores(std::vector<int> cores) {
  std::ranges::sort(cores);
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < cores.size(); first = ++last) {
    while (last + 1 < cores.size() && cores[last + 1] == cores[last] + 1) {
      ++last;
    }
    ranges.push_back(first == last ? std::to_string(cores[first])
                                   : fmt::format("{}-{}", cores[first], cores[last]));
  }
  return join(ranges, ",");
}

void add_identity(StringMap& env, const Allocation& alloc, const Task& task) {
  const Job& job = *alloc.job;
  env["NOMAD_ALLOC_ID"] = alloc.id;
  env["NOMAD_SHORT_ALLOC_ID"] = short_id(alloc.id);
  env["NOMAD_ALLOC_NAME"] = alloc.name;
  env["NOMAD_ALLOC_INDEX"] = std::to_string(index_of(alloc));
  env["NOMAD_TASK_NAME"] = task.name;
  env["NOMAD_GROUP_NAME"] = alloc.task_group;
  env["NOMAD_JOB_ID"] = alloc.job_id;
  env["NOMAD_JOB_NAME"] = job.name.value_or(alloc.job_id);
  env["NOMAD_NAMESPACE"] = alloc.namespace_;
  if (job.parent_id && !job.parent_id->empty()) env["NOMAD_JOB_PARENT_ID"] = *job.parent_id;
}

void add_limits(StringMap& env, const AllocatedTask& given, const Task& task) {
  const AllocatedMemory memory = memory_limits(given, task);
  env["NOMAD_CPU_LIMIT"] = std::to_string(given.cpu.cpu_shares);
  env["NOMAD_MEMORY_LIMIT"] = std::to_string(memory.memory_mb);
  if (memory.memory_max_mb > 0) env["NOMAD_MEMORY_MAX_LIMIT"] = std::to_string(memory.memory_max_mb);
  env["NOMAD_CPU_CORES"] = format_cores(given.cpu.reserved_cores);
}

void add_port(StringMap& env, const PortMapping& port) {
  const std::string label = clean_name(port.label);
  const std::string inside = std::to_string(port.to > 0 ? port.to : port.value);
  const std::string address = address_of(port.host_ip, port.value);
  env["NOMAD_IP_" + label] = port.host_ip;
  env[(port.host_ip.find(':') == std::string::npos ? "NOMAD_IPv4_" : "NOMAD_IPv6_") + label] = port.host_ip;
  env["NOMAD_PORT_" + label] = inside;
  env["NOMAD_ADDR_" + label] = address;
  env["NOMAD_HOST_PORT_" + label] = std::to_string(port.value);
  // Nomad leaves the label as it is in these three.
  for (const std::string& spelling : {label, port.label}) {
    env["NOMAD_HOST_IP_" + spelling] = port.host_ip;
    env["NOMAD_HOST_ADDR_" + spelling] = address;
    env["NOMAD_ALLOC_PORT_" + spelling] = inside;
  }
}

// Another task's ports appear under TASK_LABEL.
void add_task_ports(StringMap& env, const AllocatedTask& given, const std::string& prefix) {
  for (PortMapping& port : ports_of(given)) {
    port.label.insert(0, prefix);
    add_port(env, port);
  }
}

void add_own_addresses(StringMap& env, const List<PortMapping>& ports, const AllocNetworkStatus& network) {
  if (network.address.empty()) return;
  for (const PortMapping& port : ports) {
    for (const std::string& spelling : {clean_name(port.label), port.label}) {
      env["NOMAD_ALLOC_INTERFACE_" + spelling] = network.interface_name;
      env["NOMAD_ALLOC_IP_" + spelling] = network.address;
      env["NOMAD_ALLOC_ADDR_" + spelling] = address_of(network.address, port.to > 0 ? port.to : port.value);
    }
  }
}

void add_resources(StringMap& env, const AllocatedResources& resources, const Task& task) {
  for (const auto& [name, given] : resources.tasks) {
    if (name != task.name) add_task_ports(env, given, name + "_");
  }
  for (const PortMapping& port : resources.shared.ports) {
    add_port(env, port);
  }
  if (const auto own = resources.tasks.find(task.name); own != resources.tasks.end()) {
    add_task_ports(env, own->second, "");
    add_limits(env, own->second, task);
  }
}

// Substitutes until a whole block has grown past what the kernel would pass to a process, which then
// fails to start. Without a bound, a small job could fill the agent's memory.
class Expansion {
 public:
  std::string operator()(const std::string& text, const Variables& variables) {
    if (bytes_ > most_bytes) return text;
    std::string expanded = substitute(text, variables);
    bytes_ += expanded.size();
    return expanded;
  }

 private:
  static constexpr size_t most_bytes = size_t{8} << 20;
  size_t bytes_ = 0;
};

StringMap meta_variables(const Allocation& alloc, const Task& task, const Variables& variables) {
  StringMap meta = alloc.job->meta;
  overlay(meta, group_of(alloc).meta);
  overlay(meta, task.meta);
  // Optional meta that a dispatch left out is empty, so that a reference to it still resolves.
  if (const auto& parameters = alloc.job->parameterized_job) {
    for (const std::string& key : parameters->meta_optional) {
      meta.try_emplace(key);
    }
  }

  StringMap env;
  Expansion expand;
  for (const auto& [key, text] : meta) {
    const std::string name = "NOMAD_META_" + clean_name(expand(key, variables));
    env[name] = expand(text, variables);
    env.try_emplace(to_upper(name), env[name]);
  }
  return env;
}

// A value may refer to another entry of the block. One that names itself, as in PATH = "/opt:${PATH}",
// gets the value from outside.
StringMap own_variables(const Task& task, const Variables& outer) {
  Variables with_siblings = outer;
  Expansion expand_from_outside;
  for (const auto& [name, text] : task.env) {
    with_siblings.env[name] = expand_from_outside(text, outer);
  }
  StringMap env;
  Expansion expand;
  for (const auto& [name, text] : task.env) {
    auto own = with_siblings.env.extract(name);
    if (const auto inherited = outer.env.find(name); inherited != outer.env.end())
      with_siblings.env.insert(*inherited);
    env[name] = expand(text, with_siblings);
    with_siblings.env[name] = std::move(own.mapped());
  }
  return env;
}

}  // namespace

void overlay(StringMap& base, const StringMap& top) {
  for (const auto& [name, value] : top) {
    base[name] = value;
  }
}

List<PortMapping> ports_of(const AllocatedTask& given) {
  List<PortMapping> mappings;
  for (const NetworkResource& network : given.networks) {
    for (const List<Port>* ports : {&network.reserved_ports, &network.dynamic_ports}) {
      for (const Port& port : *ports) {
        mappings.push_back({.label = port.label, .value = port.value, .to = port.to, .host_ip = network.ip});
      }
    }
  }
  return mappings;
}

AllocatedMemory memory_limits(const AllocatedTask& given, const Task& task) {
  const int secrets_mb = task.resources->secrets_mb.value_or(0);
  AllocatedMemory memory = given.memory;
  memory.memory_mb -= secrets_mb;
  if (memory.memory_max_mb > 0) memory.memory_max_mb -= secrets_mb;
  return memory;
}

TaskPaths task_paths(drivers::FileView view, const std::string& alloc_root, const std::string& task) {
  if (view != drivers::FileView::host) return {"/alloc", "/local", "/secrets"};
  return {alloc_root + "/alloc", fmt::format("{}/{}/local", alloc_root, task),
          fmt::format("{}/{}/secrets", alloc_root, task)};
}

StringMap inheritable_environment(StringMap host_environment, const Settings& settings) {
  for (const std::string& name : settings.env_denylist) {
    host_environment.erase(name);
  }
  return host_environment;
}

StringMap task_environment(const Allocation& alloc, const Task& task, const TaskPaths& paths,
                           const Settings& settings, const Variables& outer, const StringMap& tokens) {
  StringMap env{
      {"NOMAD_ALLOC_DIR", paths.shared},    {"NOMAD_TASK_DIR", paths.local},
      {"NOMAD_SECRETS_DIR", paths.secrets}, {"NOMAD_DC", substitute("${node.datacenter}", outer)},
      {"NOMAD_REGION", settings.region},    {"NOMAD_PARENT_CGROUP", settings.cgroup_parent},
  };
  add_identity(env, alloc, task);
  if (alloc.allocated_resources) add_resources(env, *alloc.allocated_resources, task);
  if (alloc.allocated_resources && alloc.network_status) {
    add_own_addresses(env, alloc.allocated_resources->shared.ports, *alloc.network_status);
  }
  overlay(env, tokens);

  Variables variables = outer;
  overlay(variables.env, env);
  overlay(env, meta_variables(alloc, task, variables));
  overlay(variables.env, env);
  overlay(env, own_variables(task, variables));
  return env;
}

}  // namespace berth::client
