#include "scheduler/csi_needs.hpp"

#include <algorithm>
#include <ranges>
#include <string_view>
#include <utility>

#include "base/text.hpp"
#include "model/csi_volume_rules.hpp"
#include "model/volume_rules.hpp"

namespace berth::scheduler {
namespace {

bool is_csi(const VolumeRequest& request) {
  return request.type == "csi";
}

// 2 stands for any number.
int writers_under(std::string_view access_mode) {
  if (access_mode.ends_with("-reader-only")) return 0;
  return access_mode.ends_with("-multi-writer") ? 2 : 1;
}

bool spans_nodes(std::string_view access_mode) {
  return access_mode.starts_with("multi-node-");
}

// What keeps the block from using the volume on any node, or "".
std::string flaw_of(const CsiVolume* volume, const VolumeRequest& request, const Job& job) {
  if (volume == nullptr && request.create) {
    return fmt::format("is to be created once plugin {} is ready and a node suits the group",
                       quote(request.create->plugin_id));
  }
  if (volume == nullptr) return fmt::format("does not exist in namespace {}", quote(*job.namespace_));
  if (volume->intent == VolumeIntent::deleting) return "is being deleted";
  if (volume->intent == VolumeIntent::creating) {
    const std::string& error = volume->setback.error;
    return error.empty() ? "is being created" : "is being created, and the last attempt failed: " + error;
  }
  const auto suffices = [&](const VolumeCapability& offered) { return allows(offered, request); };
  if (std::ranges::any_of(volume->requested_capabilities, suffices)) return "";
  return fmt::format("lacks the capability {} {}", request.access_mode, request.attachment_mode);
}

CsiNeed need_for(const VolumeRequest& request, const Ref<CsiVolume>& volume, const std::string& subject) {
  const std::string plugin = fmt::format("{} needs plugin {}", subject, quote(volume->plugin_id));
  return {.request = &request,
          .volume = volume,
          .disk = store::disk_key(*volume),
          .when_plugin_absent = plugin + ", which does not run on the node",
          .when_plugin_unhealthy = plugin + ", which is not healthy on the node",
          .when_unreachable = subject + " has a topology that the node is not in",
          .when_node_full = plugin + ", whose max_volumes the node has reached",
          .when_used_elsewhere = subject + " is single-node-multi-writer, and in use on another node"};
}

}  // namespace

bool uses_csi(const TaskGroup& group) {
  return std::ranges::any_of(std::views::values(group.volumes), is_csi);
}

bool has_csi_volume_per_alloc(const TaskGroup& group) {
  return std::ranges::any_of(std::views::values(group.volumes), [](const VolumeRequest& request) {
    return is_csi(request) && request.per_alloc;
  });
}

bool runs_node_plugin(const TaskGroup& group, const std::string& plugin_id) {
  return std::ranges::any_of(group.tasks, [&](const Task& task) {
    const auto& plugin = task.csi_plugin_config;
    return plugin && plugin->id == plugin_id && plugin->type != "controller";
  });
}

bool allows(const VolumeCapability& offered, const VolumeRequest& request) {
  return offered.attachment_mode == request.attachment_mode &&
         (spans_nodes(offered.access_mode) || !spans_nodes(request.access_mode)) &&
         (request.read_only || writers_under(offered.access_mode) >= writers_under(request.access_mode));
}

bool is_reachable(std::span<const CsiTopology> topologies, const CsiNodeInfo& node) {
  static const CsiTopology nowhere;
  const CsiTopology& own = node.accessible_topology ? *node.accessible_topology : nowhere;
  return topologies.empty() ||
         std::ranges::any_of(topologies, [&](const CsiTopology& one) { return lies_within(own, one); });
}

CsiNeeds::CsiNeeds(const store::State& state, const Job& job, const TaskGroup& group, int alloc_index) {
  for (const auto& [label, request] : group.volumes) {
    if (!is_csi(request)) continue;
    const VolumeId id{grant_for(label, request, alloc_index).name};
    const Ref<CsiVolume> volume = state.find<CsiVolume>(store::volume_key(*job.namespace_, id));
    const std::string subject = "CSI volume " + quote(id.text);
    if (const std::string flaw = flaw_of(volume.get(), request, job); !flaw.empty()) {
      flaw_ = fmt::format("{} {}", subject, flaw);
      return;
    }
    needs_.push_back(need_for(request, volume, subject));
  }
}

Objection CsiNeeds::to_any_node() const {
  return flaw_.empty() ? Objection() : flaw_;
}

Objection CsiNeeds::to_starting_on(const Node& node) const {
  if (!flaw_.empty()) return flaw_;
  for (const CsiNeed& need : needs_) {
    const auto plugin = node.csi_node_plugins.find(need.volume->plugin_id);
    if (plugin == node.csi_node_plugins.end()) return need.when_plugin_absent;
    const CsiInfo& info = plugin->second;
    if (!info.healthy || !info.node_info) return need.when_plugin_unhealthy;
    if (!is_reachable(need.volume->topologies, *info.node_info)) return need.when_unreachable;
  }
  return std::nullopt;
}

}  // namespace berth::scheduler
