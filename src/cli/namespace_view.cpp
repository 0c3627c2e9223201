#include "cli/namespace_view.hpp"

#include "base/text.hpp"

namespace berth::cli {
namespace {

std::string allowed(const StringList& names) {
  return names.empty() ? "*" : join(names, ",");
}

}  // namespace

std::string namespace_table(std::span<const Namespace> namespaces) {
  std::vector<Row> rows = {{"Name", "Description"}};
  for (const Namespace& space : namespaces) {
    rows.push_back({space.name, space.description});
  }
  return table(rows);
}

Report namespace_report(const Namespace& space) {
  const NamespaceCapabilities capabilities = space.capabilities.value_or(NamespaceCapabilities{});
  const Pairs facts = {
      {"Name", space.name},
      {"Description", space.description},
      {"Quota", space.quota},
      {"Enabled Drivers", allowed(capabilities.enabled_task_drivers)},
      {"Disabled Drivers", join(capabilities.disabled_task_drivers, ",")},
      {"Enabled Network Modes", allowed(capabilities.enabled_network_modes)},
      {"Disabled Network Modes", join(capabilities.disabled_network_modes, ",")},
  };
  Report report = {{.body = key_values(facts)}};
  if (!space.meta.empty()) report.push_back({"Metadata", key_values({space.meta.begin(), space.meta.end()})});
  return report;
}

}  // namespace berth::cli
