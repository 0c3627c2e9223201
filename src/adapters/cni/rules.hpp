#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "cni/options.hpp"
#include "cni/programs.hpp"

// The little that is done with iptables itself, and not through a plugin.
namespace berth::cni {

// The firewall plugin admits only replies. Where FORWARD drops by default, as Docker has it, mapped ports
// also need this one rule for each subnet. It stays, like the bridge.
void admit_bridge_traffic(Programs& programs, const BridgeOptions& bridge, std::function<void(Status)> done);

// Plugins find their masquerading rules through the namespace's interface, so they leave them behind once
// that is gone. This removes every NAT rule and chain that is marked as the allocation's.
void sweep_rules(Programs& programs, const std::string& alloc_id, std::function<void(Status)> done);

// Input for `iptables-restore --noflush`, from the output of `iptables -t nat -S`. Empty if nothing is left.
std::string removal_script(std::string_view listing, const std::string& alloc_id);

}  // namespace berth::cni
