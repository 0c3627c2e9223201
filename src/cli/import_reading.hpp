#pragma once

#include "cli/api.hpp"
#include "importer/inventory.hpp"

// Takes a cluster's inventory, with nothing but GET.
namespace berth::cli {

enum class Side { nomad, berth };

// Fails only if the cluster's namespaces cannot be listed. Any other fault is noted as `unread`.
Result<importer::Settings> read_settings(const Api& api);
Result<importer::Workloads> read_workloads(const Api& api, Side side);

// By ID. Whether each of Berth's plugins can serve a volume.
Result<Map<bool>> read_plugin_health(const Api& api);

}  // namespace berth::cli
