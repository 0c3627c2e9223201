#include "cni/network_list.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <vector>

namespace berth::cni {
namespace {

// The specification's keys differ from these names only in case, which the decoder ignores.
struct Typed {
  std::string type;
};
BOOST_DESCRIBE_STRUCT(Typed, (), (type))

struct WrittenPlugin {
  std::string type;
  Typed ipam;
  Map<bool> capabilities;
};
BOOST_DESCRIBE_STRUCT(WrittenPlugin, (), (type, ipam, capabilities))

struct WrittenList {
  std::string name;
  std::string cni_version;
  List<RawJson> plugins;
};
BOOST_DESCRIBE_STRUCT(WrittenList, (), (name, cni_version, plugins))

struct ResultInterface {
  std::string name;
  std::string sandbox;  // Empty for one on the host.
};
BOOST_DESCRIBE_STRUCT(ResultInterface, (), (name, sandbox))

struct ResultAddress {
  std::string address;
  std::string ip;  // Its name before version 0.3.
  std::optional<int> interface;
};
BOOST_DESCRIBE_STRUCT(ResultAddress, (), (address, ip, interface))

struct ResultDns {
  StringList nameservers;
  StringList search;
  StringList options;
};
BOOST_DESCRIBE_STRUCT(ResultDns, (), (nameservers, search, options))

struct AddResult {
  List<ResultInterface> interfaces;
  List<ResultAddress> ips;
  ResultAddress ip4;
  ResultAddress ip6;
  ResultDns dns;
};
BOOST_DESCRIBE_STRUCT(AddResult, (), (interfaces, ips, ip4, ip6, dns))

struct PluginError {
  std::string msg;
  std::string details;
};
BOOST_DESCRIBE_STRUCT(PluginError, (), (msg, details))

Result<Plugin> parse_plugin(const RawJson& config) {
  Result<WrittenPlugin> written = from_json<WrittenPlugin>(config.text.empty() ? "null" : config.text);
  if (!written) return written.error();
  if (written->type.empty()) return invalid("a plugin has no type");
  if ((written->type + written->ipam.type).find('/') != std::string::npos) {
    return invalid("the type of the plugin {} is a path, not a name", quote(written->type));
  }
  return Plugin{written->type, written->ipam.type, written->capabilities["portMappings"], config};
}

// A job file does not say which protocol a port is for.
RawJson port_mappings(const List<PortMapping>& ports) {
  std::vector<std::string> mappings;
  for (const PortMapping& port : ports) {
    for (const char* protocol : {"tcp", "udp"}) {
      mappings.push_back(fmt::format(R"({{"hostPort":{},"containerPort":{},"protocol":"{}","hostIP":{}}})",
                                     port.value, port.to, protocol, to_json(port.host_ip)));
    }
  }
  return {fmt::format(R"({{"portMappings":[{}]}})", join(mappings, ","))};
}

// Empty for an address on the host's side or on the loopback interface.
std::string inner_interface(const AddResult& result, const ResultAddress& address) {
  const int number = address.interface.value_or(-1);
  if (number < 0 || number >= std::ssize(result.interfaces)) return std::string(interface_name);
  const ResultInterface& interface = result.interfaces[number];
  return interface.sandbox.empty() || interface.name == "lo" ? "" : interface.name;
}

}  // namespace

bool is_network_name(std::string_view name) {
  const auto is_alnum = [](unsigned char c) { return std::isalnum(c) != 0; };
  const auto allowed = [&](char c) { return is_alnum(c) || c == '-' || c == '_' || c == '.'; };
  return !name.empty() && is_alnum(name.front()) && std::ranges::all_of(name, allowed);
}

Result<NetworkList> parse_network_list(std::string_view json) {
  const Result<JsonDocument> document = JsonDocument::parse(json);
  if (!document) return document.error();
  Result<WrittenList> written = from_json<WrittenList>(document->root());
  if (!written) return written.error();
  if (!is_network_name(written->name)) {
    return invalid("{} cannot name a network; use letters, digits, hyphens, underscores and dots",
                   quote(written->name));
  }
  if (written->plugins.empty()) written->plugins.push_back(document->root().to_raw());
  NetworkList network{.name = written->name, .version = written->cni_version};
  for (const RawJson& config : written->plugins) {
    Result<Plugin> plugin = parse_plugin(config);
    if (!plugin) return plugin.error();
    network.plugins.push_back(*std::move(plugin));
  }
  return network;
}

// Version 0.4.0 has all that is needed, and older plugins know it. Leases are where Nomad keeps them: agents
// that share a bridge share its addresses, and a reboot frees them all.
NetworkList bridge_network(const BridgeOptions& options) {
  std::string ranges = fmt::format(R"([{{"subnet":{}}}])", to_json(options.subnet));
  std::string routes = R"({"dst":"0.0.0.0/0"})";
  if (!options.subnet_ipv6.empty()) {
    ranges += fmt::format(R"(,[{{"subnet":{}}}])", to_json(options.subnet_ipv6));
    routes += R"(,{"dst":"::/0"})";
  }
  return *parse_network_list(fmt::format(
      R"({{"cniVersion": "0.4.0", "name": {0}, "plugins": [
        {{"type": "bridge", "bridge": {0}, "isGateway": true, "ipMasq": true, "forceAddress": true,
          "hairpinMode": {1},
          "ipam": {{"type": "host-local", "dataDir": "/var/run/cni", "ranges": [{2}], "routes": [{3}]}}}},
        {{"type": "firewall", "backend": "iptables", "iptablesAdminChainName": "{4}"}},
        {{"type": "portmap", "snat": true, "capabilities": {{"portMappings": true}}}}]}})",
      to_json(options.name), options.hairpin, ranges, routes, admin_chain));
}

std::string plugin_input(const NetworkList& network, const Plugin& plugin, const List<PortMapping>& ports,
                         const RawJson& previous) {
  auto members = from_json<std::map<std::string, RawJson>>(plugin.config.text);
  if (!members) return plugin.config.text;
  (*members)["name"] = {to_json(network.name)};
  (*members)["cniVersion"] = {to_json(network.version)};
  if (!previous.text.empty()) (*members)["prevResult"] = previous;
  if (plugin.maps_ports && !ports.empty()) (*members)["runtimeConfig"] = port_mappings(ports);
  return to_json(*members);
}

std::string format_args(const StringMap& args) {
  std::string text = "IgnoreUnknown=true";
  for (const auto& [key, value] : args) {
    text += fmt::format(";{}={}", key, value);
  }
  return text;
}

Result<AllocNetworkStatus> parse_result(const RawJson& json) {
  AllocNetworkStatus status;
  if (json.text.empty()) return status;
  Result<AddResult> result = from_json<AddResult>(json.text);
  if (!result) return failure("the plugins' result cannot be read: {}", result.error().message);
  for (const ResultAddress* old : {&result->ip4, &result->ip6}) {
    if (!old->ip.empty()) result->ips.push_back({.address = old->ip});
  }
  for (const ResultAddress& entry : result->ips) {
    const std::string interface = inner_interface(*result, entry);
    if (interface.empty()) continue;
    if (status.interface_name.empty()) status.interface_name = interface;
    const bool is_ipv6 = entry.address.find(':') != std::string::npos;
    std::string& address = is_ipv6 ? status.address_ipv6 : status.address;
    if (address.empty()) address = entry.address.substr(0, entry.address.find('/'));
  }
  if (status.address.empty()) status.address = status.address_ipv6;
  const DnsConfig dns{result->dns.nameservers, result->dns.search, result->dns.options};
  if (dns != DnsConfig()) status.dns = dns;
  return status;
}

std::string plugin_problem(const host::ProgramEnd& end) {
  const Result<PluginError> error = from_json<PluginError>(end.output);
  if (!error || error->msg.empty()) return end.problem();
  const std::string text = error->details.empty() ? error->msg : error->msg + "; " + error->details;
  constexpr size_t longest = 1000;
  return replace_all(trim(text).substr(0, longest), "\n", " ");
}

std::string parse_plugin_version(std::string_view text) {
  for (const std::string_view word : split(trim(text.substr(0, text.find('\n'))), ' ')) {
    const std::string_view number = word.substr(word.starts_with('v') ? 1 : 0);
    const bool is_numbered = !number.empty() && std::isdigit(static_cast<unsigned char>(number.front())) != 0;
    if (is_numbered && number.find('.') != std::string_view::npos) return std::string(word);
  }
  return "unknown";
}

}  // namespace berth::cni
