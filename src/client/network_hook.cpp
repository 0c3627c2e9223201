#include "client/network_hook.hpp"

#include <algorithm>
#include <utility>

#include "client/environment.hpp"
#include "client/interruption.hpp"
#include "model/network_rules.hpp"

namespace berth::client {
namespace {

Status resolve(std::string& text, std::string_view field, const Variables& variables) {
  text = substitute(text, variables);
  const size_t start = text.find("${");
  if (start == std::string::npos) return {};
  const size_t end = text.find('}', start);
  return invalid("network.{} refers to {}, which is not defined on this node", field,
                 quote(text.substr(start, end == std::string::npos ? end : end - start + 1)));
}

Status resolve_dns(DnsConfig& dns, const Variables& variables) {
  for (const auto& [field, words] : {std::pair("dns.servers", &dns.servers),
                                     {"dns.searches", &dns.searches},
                                     {"dns.options", &dns.options}}) {
    for (std::string& word : *words) {
      if (Status resolved = resolve(word, field, variables); !resolved) return resolved;
      if (!is_resolver_word(word)) return invalid("network.{}: {} is not one word", field, quote(word));
    }
    std::erase(*words, "");
  }
  return {};
}

Result<StringMap> plugin_args(const Allocation& alloc, const NetworkResource& network,
                              const Variables& variables, const Settings& settings) {
  StringMap args{{"NOMAD_REGION", settings.region},
                 {"NOMAD_NAMESPACE", alloc.namespace_},
                 {"NOMAD_JOB_ID", alloc.job_id},
                 {"NOMAD_GROUP_NAME", alloc.task_group},
                 {"NOMAD_ALLOC_ID", alloc.id}};
  // CNI_ARGS has no way to escape these, and the standard plugins refuse a second equals sign.
  std::erase_if(args, [](const auto& arg) { return arg.second.find_first_of(";=") != std::string::npos; });
  for (const auto& [key, text] : network.cni.value_or(CniConfig()).args) {
    std::string value = text;
    if (Status resolved = resolve(value, "cni.args", variables); !resolved) return resolved.error();
    if (value.find_first_of(std::string_view(";\0", 2)) != std::string::npos) {
      return invalid("network.cni.args: the value of {} holds a semicolon or a NUL character", quote(key));
    }
    args[key] = std::move(value);
  }
  return args;
}

List<PortMapping> all_ports(const AllocatedResources& resources) {
  List<PortMapping> ports = resources.shared.ports;
  for (const auto& [name, task] : resources.tasks) {
    std::ranges::copy(ports_of(task), std::back_inserter(ports));
  }
  return ports;
}

// Without the task's own `env` and `meta`, so that all tasks of the group ask for the same.
Variables group_variables(const Preparation& start) {
  const Settings& settings = start.surroundings.settings;
  Variables variables{.node = node_variables(start.surroundings.node, settings.region)};
  Task bare = start.task;
  bare.env.clear();
  bare.meta.clear();
  variables.env = task_environment(*start.alloc, bare, {}, settings, variables);
  return variables;
}

void enter(Preparation& start, const JoinedNetwork& joined, const std::string& hostname) {
  drivers::Network& network = start.launch.network;
  network.namespace_path = joined.namespace_path;
  network.hostname = hostname;
  network.hosts_file = joined.hosts_file;
  network.resolv_conf = joined.resolv_conf;
  network.dns = joined.dns;
  if (joined.namespace_path.empty()) return;

  Allocation alloc = *start.alloc;  // The copy shares the job, so `start.task` stays valid.
  alloc.network_status = share(joined.status);
  start.alloc = share(std::move(alloc));
  start.journal.set_network(joined.status);
}

}  // namespace

Result<NetworkRequest> network_request(const Allocation& alloc, const Variables& variables,
                                       const Settings& settings) {
  const NetworkResource& network = group_of(alloc).networks.front();
  NetworkRequest request{.alloc_id = alloc.id, .mode = "host", .dns = network.dns};
  if (request.dns) {
    if (Status resolved = resolve_dns(*request.dns, variables); !resolved) return resolved.error();
  }
  if (!is_isolated(network)) return request;

  request.mode = network.mode;
  request.hostname = network.hostname.empty() ? std::string(short_id(alloc.id)) : network.hostname;
  if (Status resolved = resolve(request.hostname, "hostname", variables); !resolved) return resolved.error();
  if (!is_hostname(request.hostname)) {
    return invalid("network.hostname: {} is not a host name; {}", quote(request.hostname), hostname_rule);
  }
  Result<StringMap> args = plugin_args(alloc, network, variables, settings);
  if (!args) return args.error();
  request.plugin_args = *std::move(args);

  if (alloc.allocated_resources) request.ports = all_ports(*alloc.allocated_resources);
  const std::string* own_address = variables.find("attr.unique.network.ip-address");
  for (PortMapping& port : request.ports) {
    if (port.to <= 0) port.to = port.value;
    if (settings.map_ports_on_all_addresses && own_address != nullptr && port.host_ip == *own_address) {
      port.host_ip.clear();
    }
  }
  return request;
}

void join_network(const std::shared_ptr<Preparation>& start, std::function<void(Status)> done) {
  const List<NetworkResource>& blocks = group_of(*start->alloc).networks;
  if (blocks.empty() || (!is_isolated(blocks.front()) && !blocks.front().dns)) return done({});
  Networks* const networks = start->surroundings.dependencies.networks;
  if (networks == nullptr) return done(invalid("this node cannot set up networks"));
  const Result<NetworkRequest> request =
      network_request(*start->alloc, group_variables(*start), start->surroundings.settings);
  if (!request) return done(request.error());

  // The set-up goes on for the other tasks, and a release waits for it.
  const auto finish = finish_or_interrupt(*start, std::move(done));
  networks->join(*request, [weak = std::weak_ptr(start), finish,
                            hostname = request->hostname](const Result<JoinedNetwork>& joined) {
    if (!joined) return finish(joined.error().within("cannot set up the network"));
    if (const auto waiting = weak.lock()) enter(*waiting, *joined, hostname);
    finish({});
  });
}

}  // namespace berth::client
