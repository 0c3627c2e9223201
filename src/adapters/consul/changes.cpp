#include "consul/changes.hpp"

#include <algorithm>

namespace berth::consul {
namespace {

// Consul adds tagged addresses of its own, which repeat the service's address or belong to its mesh.
bool is_added_by_consul(std::string_view tag, const TaggedAddress& tagged, const ServiceDetails& service) {
  const bool is_family = tag == "lan_ipv4" || tag == "wan_ipv4" || tag == "lan_ipv6" || tag == "wan_ipv6";
  return tag == "consul-virtual" || (is_family && tagged == TaggedAddress{service.address, service.port});
}

bool agrees(const ServiceDetails& wanted, ServiceDetails held) {
  std::erase_if(held.tagged_addresses, [&](const auto& entry) {
    return !wanted.tagged_addresses.contains(entry.first) &&
           is_added_by_consul(entry.first, entry.second, held);
  });
  if (wanted.enable_tag_override) held.tags = wanted.tags;
  return held == wanted;
}

bool has_check(const Registration& service, const std::string& check_id) {
  return std::ranges::any_of(service.checks,
                             [&](const auto& entry) { return entry.second.check_id == check_id; });
}

}  // namespace

bool is_in_place(const Registration& wanted, const Holdings& holdings) {
  const auto found = holdings.find(wanted.id);
  if (found == holdings.end()) return false;
  const Held& held = found->second;
  const auto is_held = [&](const auto& entry) { return held.check_ids.contains(entry.second.check_id); };
  return held.name == wanted.name && std::ranges::all_of(wanted.checks, is_held) &&
         agrees(wanted.details, held.details);
}

std::vector<Change> changes_between(const Wanted& wanted, const Holdings& holdings) {
  using enum Change::Kind;
  std::vector<Change> changes;
  for (const auto& [id, held] : holdings) {
    if (!wanted.contains(id)) changes.push_back({remove_service, id});
  }
  for (const auto& [id, service] : wanted) {
    if (!is_in_place(service, holdings)) {
      changes.push_back({register_service, id});
      continue;
    }
    for (const std::string& check_id : holdings.at(id).check_ids) {
      if (!has_check(service, check_id)) changes.push_back({remove_check, id, check_id});
    }
  }
  std::ranges::sort(changes, {}, &Change::kind);
  return changes;
}

}  // namespace berth::consul
