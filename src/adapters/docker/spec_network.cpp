#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "docker/spec_steps.hpp"

namespace berth::docker {
namespace {

constexpr int max_port = 65535;

bool shares_a_network(const ContainerSpec& spec) {
  return spec.joins_allocation_network || spec.request.host_config.network_mode.starts_with("container:");
}

void publish(const PortMapping& port, int64_t inside, ContainerSpec& spec) {
  const std::string& mode = spec.request.host_config.network_mode;
  if (shares_a_network(spec) || mode == "host" || mode == "none") return;
  for (const char* protocol : {"tcp", "udp"}) {
    const std::string key = fmt::format("{}/{}", inside > 0 ? inside : port.value, protocol);
    spec.request.exposed_ports[key].written = true;
    std::vector<PortBinding>& bindings = spec.request.host_config.port_bindings[key];
    const PortBinding binding{port.host_ip, std::to_string(port.value)};
    const bool is_known = std::ranges::any_of(bindings, [&](const PortBinding& other) {
      return other.host_ip == binding.host_ip && other.host_port == binding.host_port;
    });
    if (!is_known) bindings.push_back(binding);
  }
}

const PortMapping* find_port(const List<PortMapping>& ports, std::string_view label) {
  const auto found = std::ranges::find(ports, label, &PortMapping::label);
  return found == ports.end() ? nullptr : &*found;
}

std::string port_advice(std::string_view label, const List<PortMapping>& ports) {
  std::vector<std::string_view> labels;
  for (const PortMapping& port : ports) {
    labels.push_back(port.label);
  }
  const std::string hint = did_you_mean(label, labels);
  return hint.empty() ? R"(list the labels of blocks such as network { port "http" { to = 80 } })" : hint;
}

// The task is told the port inside its container.
void set_port_variable(std::string label, int64_t port, Strings& env) {
  std::ranges::replace_if(
      label, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '.'; }, '_');
  const std::string prefix = "NOMAD_PORT_" + label + "=";
  std::erase_if(env, [&](const std::string& entry) { return entry.starts_with(prefix); });
  env.push_back(prefix + std::to_string(port));
}

Status add_ports(const SpecInput& input, ContainerSpec& spec) {
  const drivers::Network& network = input.launch.network;
  const TaskConfig& config = input.config;
  if (!config.port_map.empty() && config.ports.empty() && network.task_ports.empty()) {
    return invalid(
        "config.port_map maps only ports in the task's own resources.network; for the group's ports, "
        "give each a `to` and list them in config.ports");
  }
  std::map<std::string, int64_t>& mapped = spec.port_map;
  for (const auto& [label, text] : config.port_map) {
    const int64_t port = parse_integer(text).value_or(0);
    if (port < 1 || port > max_port) {
      return invalid("config.port_map: {} must be a port from 1 to {}, not {}", quote(label), max_port,
                     quote(text));
    }
    mapped[label] = port;
    set_port_variable(label, port, spec.request.env);
  }
  for (const PortMapping& port : network.task_ports) {
    publish(port, mapped.contains(port.label) ? mapped[port.label] : port.to, spec);
  }
  if (shares_a_network(spec)) return {};
  for (const std::string& label : config.ports) {
    if (const PortMapping* port = find_port(network.group_ports, label)) {
      publish(*port, port->to, spec);
    } else if (find_port(network.task_ports, label) == nullptr) {
      return invalid("config.ports: the group's network has no port {}; {}", quote(label),
                     port_advice(label, network.group_ports));
    }
  }
  return {};
}

Status add_addresses(const SpecInput& input, ContainerSpec& spec) {
  const TaskConfig& config = input.config;
  EndpointConfig endpoint{.aliases = config.network_aliases, .mac_address = config.mac_address};
  if (!config.ipv4_address.empty() || !config.ipv6_address.empty()) {
    endpoint.ipam_config = {config.ipv4_address, config.ipv6_address};
  }
  if (endpoint.aliases.empty() && !endpoint.ipam_config && endpoint.mac_address.empty()) return {};
  if (shares_a_network(spec)) {
    return invalid(
        "a task that shares the group's or another task's network can have no address or alias of its own");
  }
  const std::string& mode = spec.request.host_config.network_mode;
  const bool is_default = mode.empty() || (mode == "bridge" && input.options.flavor == Flavor::podman);
  spec.request.mac_address = config.mac_address;
  spec.request.networking_config.emplace().endpoints_config[is_default ? "default" : mode] =
      std::move(endpoint);
  return {};
}

// Unless the task binds a file of its own there.
void bind_file(const std::string& source, const std::string& target, ContainerSpec& spec) {
  HostConfig& host = spec.request.host_config;
  const auto binds_target = [&](const std::string& bind) { return split(bind, ':').at(1) == target; };
  if (source.empty() || std::ranges::any_of(host.binds, binds_target) ||
      std::ranges::count(host.mounts, target, &EngineMount::target) > 0) {
    return;
  }
  host.mounts.push_back({.type = "bind", .source = source, .target = target});
}

// An engine writes neither file for a container in a network that it shares.
void bind_own_file(const SpecInput& input, const std::string& name, OwnFile file, ContainerSpec& spec) {
  file.path = fmt::format("{}/.{}.{}", input.launch.alloc_root, input.launch.task, name);
  bind_file(file.path, "/etc/" + name, spec);
  spec.own_files.push_back(std::move(file));
}

bool is_one_word(std::string_view text) {
  return !text.empty() &&
         std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) > ' '; });
}

Status add_resolver(const SpecInput& input, ContainerSpec& spec) {
  const TaskConfig& config = input.config;
  const drivers::Network& network = input.launch.network;
  DnsConfig dns{config.dns_servers, config.dns_search_domains, config.dns_options};
  if (dns == DnsConfig()) {
    // In a network of the engine's, its own file leads to the server that knows the containers' names.
    const std::string group_file = shares_a_network(spec) ? network.resolv_conf : "";
    bind_file(group_file, "/etc/resolv.conf", spec);
    if (!group_file.empty() || !network.dns) return {};
    dns = *network.dns;
  }
  if (!shares_a_network(spec)) {
    HostConfig& host = spec.request.host_config;
    host.dns = dns.servers;
    host.dns_search = dns.searches;
    host.dns_options = dns.options;
    return {};
  }
  for (const StringList* words : {&dns.servers, &dns.searches, &dns.options}) {
    const auto odd = std::ranges::find_if_not(*words, is_one_word);
    if (odd != words->end()) return invalid("config: the DNS setting {} is not one word", quote(*odd));
  }
  // Of several search lines the last counts, so they can be added to a file that names the servers.
  OwnFile file;
  if (dns.servers.empty()) file.base = network.resolv_conf.empty() ? "/etc/resolv.conf" : network.resolv_conf;
  for (const std::string& server : dns.servers) {
    file.text += "nameserver " + server + "\n";
  }
  if (!dns.searches.empty()) file.text += "search " + join(dns.searches, " ") + "\n";
  if (!dns.options.empty()) file.text += "options " + join(dns.options, " ") + "\n";
  bind_own_file(input, "resolv.conf", std::move(file), spec);
  return {};
}

Status add_hosts(const SpecInput& input, ContainerSpec& spec) {
  const std::string& group_file = input.launch.network.hosts_file;
  std::string lines;
  for (const std::string& entry : input.config.extra_hosts) {
    const size_t colon = entry.find(':');
    if (colon == 0 || colon == std::string::npos || colon + 1 == entry.size() ||
        entry.find_first_of("\r\n") != std::string::npos) {
      return invalid("config.extra_hosts: {} is not NAME:ADDRESS", quote(entry));
    }
    const std::string address = replace_all(replace_all(entry.substr(colon + 1), "[", ""), "]", "");
    const std::string name = entry.substr(0, colon);
    if (!shares_a_network(spec)) {
      spec.request.host_config.extra_hosts.push_back(name + ":" + address);
    } else if (address == "host-gateway") {
      return invalid("config.extra_hosts: host-gateway is known only in the engine's own networks");
    } else {
      lines += fmt::format("{} {}\n", address, name);
    }
  }
  if (!lines.empty()) {
    if (group_file.empty()) lines.insert(0, "127.0.0.1 localhost\n::1 localhost\n");
    bind_own_file(input, "hosts", {.base = group_file, .text = lines}, spec);
  } else if (spec.joins_allocation_network) {
    bind_file(group_file, "/etc/hosts", spec);
  }
  return {};
}

Status add_hostname(const SpecInput& input, ContainerSpec& spec) {
  const std::string& own = input.config.hostname;
  if (input.options.flavor == Flavor::podman) {
    spec.request.hostname =
        own.empty() && spec.joins_allocation_network ? input.launch.network.hostname : own;
  } else if (!shares_a_network(spec)) {
    spec.request.hostname = own;
  } else if (!own.empty() && own != input.launch.network.hostname) {
    return invalid(
        "config.hostname: containers that share a network share a name; set hostname in the group's network");
  }
  return {};
}

}  // namespace

Status add_network(const SpecInput& input, ContainerSpec& spec) {
  constexpr std::string_view of_task = "task:";
  std::string mode = input.config.network_mode;
  if (mode.starts_with(of_task)) {
    mode = "container:" + container_name(mode.substr(of_task.size()), input.launch.origin.alloc_id);
  }
  spec.joins_allocation_network = mode.empty() && !input.launch.network.namespace_path.empty();
  spec.advertise_ipv6_address = input.config.advertise_ipv6_address;
  spec.request.host_config.network_mode = mode;
  for (const auto step : {add_ports, add_addresses, add_resolver, add_hosts, add_hostname}) {
    if (Status status = step(input, spec); !status) return status;
  }
  return {};
}

}  // namespace berth::docker
