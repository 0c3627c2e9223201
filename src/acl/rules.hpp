#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

// What one policy says, or several together, with every shorthand spelt out.
namespace berth::acl {

using Capabilities = std::vector<std::string>;                    // Sorted. "deny" voids the rest.
using Grants = std::map<std::string, Capabilities, std::less<>>;  // By name or glob.

struct Rules {
  Grants namespaces;
  Grants variables;  // By variable_label().
  Grants node_pools;
  Grants host_volumes;
  Grants cluster;  // By "node", "agent", "operator", "plugin" and "quota".
};
BOOST_DESCRIBE_STRUCT(Rules, (), (namespaces, variables, node_pools, host_volumes, cluster))

// Both parts are matched as one, so the closest rule is the closest in both together.
std::string variable_label(std::string_view namespace_, std::string_view path);

void add_capabilities(Capabilities& to, const Capabilities& more);
void merge(Rules& into, const Rules& more);

// The rule of that name, or else the glob that leaves the fewest characters to its stars. Null if none fits.
const Capabilities* closest_rule(const Grants& grants, std::string_view name);

// `rule` may be null.
bool is_denial(const Capabilities* rule);
bool grants(const Capabilities* rule, std::string_view capability);

}  // namespace berth::acl
