#include <algorithm>
#include <iterator>
#include <utility>

#include "base/glob.hpp"
#include "base/text.hpp"
#include "model/volume_rules.hpp"
#include "model/why_unplaced.hpp"
#include "why/causes.hpp"
#include "why/words.hpp"

namespace berth::why {
namespace {

// The `volume` block that an objection is about, and its volume if that exists.
std::pair<const VolumeRequest*, Ref<CsiVolume>> volume_objected_to(const store::State& state,
                                                                   const Unplaced& unplaced) {
  for (const auto& [label, request] : unplaced.group.volumes) {
    if (request.type != "csi") continue;
    for (int index = 0; index < (request.per_alloc ? *unplaced.group.count : 1); ++index) {
      const VolumeId id{grant_for(label, request, index).name};
      if (unplaced.objection.starts_with("CSI volume " + quote(id.text)))
        return {&request, state.find<CsiVolume>(store::volume_key(*unplaced.job.namespace_, id))};
    }
  }
  return {};
}

Chain trace_unready_volume(Inquiry& inquiry, const Unplaced& unplaced) {
  const auto [request, volume] = volume_objected_to(inquiry.state, unplaced);
  if (volume) return trace_intent(inquiry, *volume);
  if (request == nullptr || !request->create) return {};
  Chain plugin = trace_node_plugin(inquiry, request->create->plugin_id, "");
  return plugin.empty() ? trace_controller(inquiry, request->create->plugin_id) : plugin;
}

Chain trace_missing_plugin(Inquiry& inquiry, const Unplaced& unplaced) {
  if (Chain absent = trace_absent_node(inquiry, unplaced); !absent.empty()) return absent;
  const Ref<CsiVolume> volume = volume_objected_to(inquiry.state, unplaced).second;
  if (!volume) return {};
  Chain nowhere = trace_node_plugin(inquiry, volume->plugin_id, "");
  const Ref<CsiPlugin> plugin = inquiry.state.find<CsiPlugin>(volume->plugin_id);
  return nowhere.empty() && plugin ? trace(inquiry, *plugin) : nowhere;
}

Chain trace_missing_host_volume(Inquiry& inquiry, const Unplaced& unplaced) {
  for (const auto& [id, volume] : inquiry.state.table<HostVolume>().rows()) {
    const bool is_meant = volume->namespace_ == unplaced.job.namespace_ &&
                          unplaced.objection.find("host volume " + quote(volume->name)) != std::string::npos;
    if (Chain chain = is_meant ? trace(inquiry, *volume) : Chain(); !chain.empty()) return chain;
  }
  return trace_absent_node(inquiry, unplaced);
}

// One kind of objection by the scheduler.
struct Obstacle {
  std::string_view pattern;  // A glob over the scheduler's words.
  std::string_view cause;
  std::string_view advice;
  Chain (*trace)(Inquiry&, const Unplaced&) = trace_absent_node;
};

// What rules out the nodes that came nearest goes first: a node is found full only if it suits in all else.
constexpr Obstacle obstacles[] = {
    {"memory", "memory_exhausted", "Ask for less memory, stop other work, or add a node.", trace_shortage},
    {"cpu", "cpu_exhausted", "Ask for less cpu, stop other work, or add a node.", trace_shortage},
    {"cores", "cores_exhausted", "Ask for fewer cores, stop other work, or add a node."},
    {"disk", "disk_exhausted", "Ask for a smaller ephemeral_disk, stop other work, or add a node.",
     trace_shortage},
    {"max allocation exceeded", "allocations_exhausted", "Raise the nodes' node_max_allocs, or add a node."},
    {"network: reserved port collision *", "port_taken",
     "Use a dynamic port or another static one, or add a node.", trace_port},
    {"network: *", "ports_exhausted", "Widen the nodes' range of dynamic ports, or add a node."},
    {"distinct_*", "distinct", "Add a node that differs, or lower the group's count."},
    {"CSI volume * does not exist in namespace *", "volume_missing",
     "Create or register the volume, or correct the volume block's source.", nullptr},
    {"CSI volume * is being *", "volume_not_ready", "", trace_unready_volume},
    {"CSI volume * is to be created *", "volume_not_ready", "", trace_unready_volume},
    {"CSI volume * whose max_volumes *", "volume_limit",
     "Stop other users of the plugin's volumes, or add a node."},
    {"CSI volume * needs plugin *", "plugin_needed", "", trace_missing_plugin},
    {"CSI volume * has a topology *", "volume_topology",
     "It needs a node from which the volume can be reached."},
    {"CSI volume *", "volume_mismatch",
     "Make the volume block's access_mode and attachment_mode fit the volume."},
    {"*host volume \"*", "host_volume",
     "Provide the host volume as the volume block asks for it, or change the block.",
     trace_missing_host_volume},
    {"missing drivers: *", "driver_missing", "Enable the driver on a node, or use another.", trace_driver},
    {"Vault is absent*", "vault_absent",
     "Enable Vault in a node's configuration, and check that it answers."},
    {"Consul is absent*", "consul_absent", "Run Consul on a node, or use the built-in provider of services."},
    {"missing ${*", "attribute_missing", "Correct the reference, or give a node that value.",
     trace_constraint},
    {"missing property *", "attribute_missing", "Correct the reference, or give a node that value.",
     trace_constraint},
    {"missing *network *", "network_missing", "Set that network up on a node, or change the network block."},
    {"*", "constraint", "Change the constraint, or add a node that meets it.", trace_constraint},
};

constexpr Obstacle no_nodes{"", "no_nodes",
                            "Check the job's datacenters and node_pool against `berth node status`."};

std::pair<const Obstacle&, std::string> decisive_obstacle(const PlacementMetrics& metrics) {
  const Map<int>& objections =
      metrics.dimension_exhausted.empty() ? metrics.constraint_filtered : metrics.dimension_exhausted;
  for (const Obstacle& obstacle : obstacles) {
    for (const auto& [objection, nodes] : objections) {
      if (matches_glob(obstacle.pattern, objection)) return {obstacle, objection};
    }
  }
  return {no_nodes, ""};
}

Chain trace_group(Inquiry& inquiry, const Job& job, const TaskGroup& group, const PlacementMetrics& metrics) {
  const auto [obstacle, objection] = decisive_obstacle(metrics);
  Chain causes = obstacle.trace != nullptr ? obstacle.trace(inquiry, {job, group, objection}) : Chain();
  // A volume or a plugin may well be on its way.
  const bool may_pass = obstacle.advice.empty() && !causes.empty();
  Step step{.about = about(job),
            .cause = obstacle.cause,
            .outlook = may_pass ? Outlook::waiting : Outlook::stuck,
            .text = fmt::format("Job {} cannot place {} of group {}.", quote(*job.id),
                                count_of(int64_t{metrics.coalesced_failures} + 1, "allocation"),
                                quote(*group.name)),
            .detail = why_unplaced(metrics),
            .next = "Placement is tried again as soon as a node or a volume changes."};
  const bool has_better_advice = !causes.empty() && !causes.back().advice.empty();
  if (!obstacle.advice.empty() && !has_better_advice) step.advice = {{std::string(obstacle.advice)}};
  return because(std::move(step), std::move(causes));
}

// The scheduler records no failure for a system job that suits no node.
Chain trace_unsuited(Inquiry& inquiry, const Job& job) {
  const auto is_wanted = [](const Ref<Allocation>& alloc) {
    return alloc->desired_status == DesiredStatus::run;
  };
  const auto group =
      std::ranges::find_if(job.task_groups, [](const TaskGroup& one) { return *one.count > 0; });
  if (kind_of(job) != JobKind::system || group == job.task_groups.end() ||
      std::ranges::any_of(inquiry.state.allocations_by_job().of(store::job_key(job)), is_wanted)) {
    return {};
  }
  PlacementMetrics metrics;
  metrics.constraint_filtered = objections_to(inquiry.state, job, *group);
  const auto [obstacle, objection] = decisive_obstacle(metrics);
  Step step{.about = about(job),
            .cause = obstacle.cause,
            .outlook = Outlook::stuck,
            .text = fmt::format("Job {} runs nowhere, since no ready node suits it.", quote(*job.id)),
            .next = "It is placed on each node that comes to suit it."};
  if (!objection.empty()) step.detail = {objection};
  if (!obstacle.advice.empty()) step.advice = {{std::string(obstacle.advice)}};
  return because(std::move(step),
                 obstacle.trace != nullptr ? obstacle.trace(inquiry, {job, *group, objection}) : Chain());
}

}  // namespace

Chain trace_placement(Inquiry& inquiry, const Job& job) {
  const auto& open = inquiry.state.open_evaluations_by_job().of(store::job_key(job));
  if (open.empty()) return trace_unsuited(inquiry, job);
  Chain worst;
  for (const Ref<Evaluation>& eval : open) {
    if (eval->status != EvalStatus::blocked) continue;
    for (const auto& [name, metrics] : eval->failed_tg_allocs) {
      const TaskGroup* group = find_group(job, name);
      if (group != nullptr && !is_stuck(worst)) keep_worse(worst, trace_group(inquiry, job, *group, metrics));
    }
  }
  return worst;
}

}  // namespace berth::why
