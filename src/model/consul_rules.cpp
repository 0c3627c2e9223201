#include "model/consul_rules.hpp"

#include <algorithm>

namespace berth {

bool has_consul_services(const TaskGroup& group) {
  const auto has_one = [](const auto& holder) {
    return std::ranges::any_of(holder.services, [](const Service& one) { return one.provider == "consul"; });
  };
  return has_one(group) || std::ranges::any_of(group.tasks, has_one);
}

bool has_consul(const Node& node) {
  const auto reachable = node.attributes.find(consul_attribute::reachable);
  return node.attributes.contains(consul_attribute::version) &&
         (reachable == node.attributes.end() || reachable->second != "false");
}

}  // namespace berth
