#include "cni/options.hpp"

#include "base/text.hpp"
#include "cni/network_list.hpp"
#include "netaddr/network.hpp"

namespace berth::cni {
namespace {

Status check_subnet(std::string_view setting, const std::string& text, bool ipv6) {
  const Result<netaddr::Network> subnet = netaddr::parse_network(text);
  if (!subnet) return subnet.error().within(setting);
  if (subnet->ipv6 != ipv6)
    return invalid("{}: {} is not an IPv{} subnet", setting, quote(text), ipv6 ? 6 : 4);
  if (subnet->prefix > subnet->width() - 2) {
    return invalid("{}: {} has no room for a gateway and an allocation", setting, quote(text));
  }
  if (subnet->address != subnet->first()) {
    return invalid("{}: {} is an address within a subnet; write {}/{}", setting, quote(text),
                   subnet->at(subnet->first()).address_text(), subnet->prefix);
  }
  return {};
}

}  // namespace

Status validate(const BridgeOptions& bridge) {
  constexpr size_t longest_interface_name = 15;
  if (!is_network_name(bridge.name) || bridge.name.size() > longest_interface_name) {
    return invalid(
        "client.bridge_network_name: {} cannot name an interface; use up to 15 letters, digits, hyphens, "
        "underscores and dots",
        quote(bridge.name));
  }
  Status ipv4 = check_subnet("client.bridge_network_subnet", bridge.subnet, false);
  if (!ipv4 || bridge.subnet_ipv6.empty()) return ipv4;
  return check_subnet("client.bridge_network_subnet_ipv6", bridge.subnet_ipv6, true);
}

}  // namespace berth::cni
