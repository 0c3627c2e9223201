#include "client/service_address.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace berth::client {
namespace {

constexpr int max_port = 65535;

Result<PortMapping> find_port(const Whereabouts& where, const std::string& label) {
  if (label.empty()) return PortMapping{.host_ip = where.ports.empty() ? "" : where.ports.front().host_ip};
  const auto declared = std::ranges::find(where.ports, label, &PortMapping::label);
  if (declared != where.ports.end()) return *declared;
  const int64_t number = parse_integer(label).value_or(0);
  if (number < 1 || number > max_port) {
    return invalid("the port {} is neither a label in a network block nor a number up to {}", quote(label),
                   max_port);
  }
  return PortMapping{.value = static_cast<int>(number)};
}

int inner_port(const PortMapping& port) {
  return port.to > 0 ? port.to : port.value;
}

// A task without a network of its own is in the allocation's, or else in the node's.
Endpoint by_driver(const Whereabouts& where, const PortMapping& port) {
  const auto mapped = where.task.ports.find(port.label);
  const int number = mapped != where.task.ports.end() ? mapped->second : inner_port(port);
  if (!where.task.address.empty()) return {where.task.address, number};
  if (!where.allocation.address.empty()) return {where.allocation.address, number};
  return {port.host_ip.empty() ? where.node_address : port.host_ip, number};
}

}  // namespace

Result<Endpoint> find_endpoint(const Whereabouts& where, const std::string& mode, const std::string& port,
                               const std::string& custom_address) {
  const Result<PortMapping> found = find_port(where, port);
  if (!found) return found.error();
  if (!custom_address.empty()) return Endpoint{custom_address, found->value};
  if (mode == "driver" || (mode == "auto" && where.task.is_preferred)) return by_driver(where, *found);
  if (mode != "alloc" && mode != "alloc_ipv6") return Endpoint{found->host_ip, found->value};

  const bool wants_ipv6 = mode == "alloc_ipv6";
  const std::string& address = wants_ipv6 ? where.allocation.address_ipv6 : where.allocation.address;
  if (address.empty()) {
    return invalid("address_mode = {} needs a bridge or CNI network that gives the allocation an {} address",
                   quote(mode), wants_ipv6 ? "IPv6" : "IP");
  }
  return Endpoint{address, inner_port(*found)};
}

}  // namespace berth::client
