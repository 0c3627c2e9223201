#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "host/fingerprint.hpp"

namespace berth::host {
namespace {

using netaddr::Interface;
using netaddr::Interfaces;

constexpr int assumed_mbits = 1000;

// The default route's, or else the most likely to be reachable.
std::string default_interface(const Interfaces& interfaces) {
  const auto routed = std::ranges::find_if(interfaces, &Interface::default_route);
  if (routed != interfaces.end()) return routed->name;
  for (const Interfaces& choice : {netaddr::private_only(interfaces), netaddr::public_only(interfaces)}) {
    if (!choice.empty()) return choice.front().name;
  }
  return "lo";
}

// The preferred family comes first, and link-local addresses are a last resort.
Interfaces in_order_of_use(Interfaces candidates, const FingerprintOptions& options) {
  const auto is_link_local = [](const Interface& one) { return one.network.is_link_local(); };
  if (!options.allow_link_local || !std::ranges::all_of(candidates, is_link_local)) {
    std::erase_if(candidates, is_link_local);
  }
  return *netaddr::sort_by(options.preferred_family == "ipv6" ? "-type" : "type", std::move(candidates));
}

Result<Interfaces> matching(const HostNetworkInfo& wanted, Interfaces interfaces) {
  std::erase_if(interfaces, [&](const Interface& one) {
    return !wanted.interface.empty() && one.name != wanted.interface;
  });
  if (wanted.cidr.empty()) return interfaces;
  return netaddr::select("network", wanted.cidr, true, std::move(interfaces));
}

NodeNetwork network_at(const Interface& one, const HostNetworkInfo& host_network, const Machine& machine,
                       const FingerprintOptions& options) {
  const auto link = machine.link_mbits.find(one.name);
  const int detected_mbits = link != machine.link_mbits.end() ? link->second : assumed_mbits;
  const std::string ip = one.network.address_text();
  return {.device = one.name,
          .cidr = fmt::format("{}/{}", ip, one.network.width()),
          .ip = ip,
          .m_bits = options.mbits > 0 ? options.mbits : detected_mbits,
          .host_network = host_network.name,
          .reserved_ports = host_network.reserved_ports};
}

// "default" comes first. A host_network block of that name takes the place of `network_interface`.
std::vector<HostNetworkInfo> wanted_networks(const Node& node, const std::string& interface) {
  std::vector<HostNetworkInfo> wanted = {{.name = "default", .interface = interface}};
  for (const auto& [name, network] : node.host_networks) {
    HostNetworkInfo& entry = name == "default" ? wanted.front() : wanted.emplace_back();
    entry = network;
    if (name == "default" && entry.cidr.empty() && entry.interface.empty()) entry.interface = interface;
  }
  return wanted;
}

}  // namespace

Status fingerprint_network(const Machine& machine, const FingerprintOptions& options, Node& node) {
  const bool chosen = !options.interface.empty();
  if (chosen && std::ranges::count(machine.interfaces, options.interface, &Interface::name) == 0) {
    return invalid("client.network_interface: no interface named {} has an address; this machine has {}",
                   quote(options.interface), netaddr::describe(machine.interfaces));
  }
  const std::string interface = chosen ? options.interface : default_interface(machine.interfaces);
  for (const HostNetworkInfo& wanted : wanted_networks(node, interface)) {
    const Result<Interfaces> candidates = matching(wanted, machine.interfaces);
    if (!candidates) return candidates.error();
    const Interfaces addresses = in_order_of_use(*candidates, options);
    if (addresses.empty()) {
      log::warn("host network {} has no address on this machine, so it offers no ports", quote(wanted.name));
    } else if (wanted.name == "default") {
      node.attributes["unique.network.ip-address"] = addresses.front().network.address_text();
    }
    for (const Interface& address : addresses) {
      node.node_resources.networks.push_back(network_at(address, wanted, machine, options));
    }
  }
  return {};
}

}  // namespace berth::host
