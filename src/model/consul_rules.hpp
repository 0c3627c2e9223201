#pragma once

#include <string_view>

#include "model/node.hpp"
#include "model/task_group.hpp"

// What groups ask of a node's Consul agent, and what nodes say of theirs.
namespace berth {

namespace consul_attribute {
inline constexpr const char* version = "consul.version";
inline constexpr const char* partition = "consul.partition";
// "false" while the agent is away. The other attributes stay, since restarting tasks may refer to them.
inline constexpr const char* reachable = "consul.reachable";
}  // namespace consul_attribute

// Why a group with Consul services cannot go to a node.
inline constexpr std::string_view consul_is_absent =
    "Consul is absent: run a Consul agent there, or set provider = \"nomad\" in each service block";

bool has_consul_services(const TaskGroup& group);
bool has_consul(const Node& node);

}  // namespace berth
