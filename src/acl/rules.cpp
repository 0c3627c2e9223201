#include "acl/rules.hpp"

#include <algorithm>

#include "base/glob.hpp"

namespace berth::acl {

std::string variable_label(std::string_view namespace_, std::string_view path) {
  // No namespace's name holds a colon, and no variable's path.
  return fmt::format("{}:{}", namespace_, path);
}

void add_capabilities(Capabilities& to, const Capabilities& more) {
  for (const std::string& capability : more) {
    const auto place = std::ranges::lower_bound(to, capability);
    if (place == to.end() || *place != capability) to.insert(place, capability);
  }
}

void merge(Rules& into, const Rules& more) {
  for_each_field<Rules>([&](auto field) {
    for (const auto& [label, capabilities] : more.*field.pointer) {
      add_capabilities((into.*field.pointer)[label], capabilities);
    }
  });
}

const Capabilities* closest_rule(const Grants& grants, std::string_view name) {
  if (const auto exact = grants.find(name); exact != grants.end()) return &exact->second;
  const Capabilities* closest = nullptr;
  int64_t most_fixed = -1;
  for (const auto& [glob, capabilities] : grants) {
    const int64_t fixed = std::ssize(glob) - std::ranges::count(glob, '*');
    if (fixed <= most_fixed || !matches_glob(glob, name)) continue;
    closest = &capabilities;
    most_fixed = fixed;
  }
  return closest;
}

bool is_denial(const Capabilities* rule) {
  return rule != nullptr && std::ranges::count(*rule, "deny") > 0;
}

bool grants(const Capabilities* rule, std::string_view capability) {
  return rule != nullptr && std::ranges::count(*rule, capability) > 0 && !is_denial(rule);
}

}  // namespace berth::acl
