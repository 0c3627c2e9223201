#include "server/provisioning/job_volumes.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "model/csi_volume_rules.hpp"
#include "model/volume_rules.hpp"
#include "scheduler/fit.hpp"
#include "server/bookkeeping.hpp"
#include "server/provisioning/disks.hpp"
#include "server/provisioning/homes.hpp"
#include "server/provisioning/intents.hpp"
#include "server/scheduler_config.hpp"

namespace berth::server {
namespace {

using store::State;

VolumeId volume_id_for(const VolumeRequest& request, int slot) {
  return {grant_for("", request, slot).name};
}

// FNV-1a, which unlike std::hash is the same in every build.
uint64_t fingerprint(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) {
    hash = (hash ^ byte) * 0x100000001b3;
  }
  return hash;
}

// Plain enough for any provider. It is the same each time, so a deregistered volume finds its disk again, and
// it differs between namespaces and between clusters that share a provider.
VolumeName name_for(const State& state, const CsiVolume& volume) {
  constexpr size_t longest_stem = 32;
  std::string stem = to_lower(volume.id.text.substr(0, longest_stem));
  std::erase(stem, ']');
  std::ranges::replace_if(stem, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  const std::string& cluster = state.table<store::Cluster>().rows().begin()->second->id;
  return {fmt::format("berth-{}-{:016x}", stem, fingerprint(cluster + store::key_of(volume)))};
}

// Chooses the nodes for those volumes of one group that are tied to a node.
class GroupHomes {
 public:
  GroupHomes(const Edit& edit, const Job& job, const TaskGroup& group)
      : state_(edit.state()),
        job_(job),
        group_(group),
        bare_group_(without_csi_volumes(group)),
        feasibility_(job, bare_group_),
        demand_(job, bare_group_, scheduler_config(state_)) {}

  // Empty if the group can run on none that the volume can be on.
  std::string choose(const CsiVolume& volume, int slot) const {
    Result<std::vector<Ref<Node>>> nodes = homes_for(state_, volume);
    if (!nodes) return "";
    const std::string beside = home_of_slot(slot);
    std::erase_if(*nodes, [&](const Ref<Node>& node) {
      if (!beside.empty()) return node->id != beside;
      return !scheduler::in_scope(job_, *node) || feasibility_.to_starting_on(*node).has_value();
    });
    std::map<std::string, int> slots;
    for (int other = 0; other < *group_.count; ++other) {
      ++slots[home_of_slot(other)];
    }
    const auto best = std::ranges::min_element(*nodes, {}, [&](const Ref<Node>& node) {
      const bool is_full =
          scheduler::NodeRoom(*node, state_.usage_of(node->id)).shortage(demand_, nullptr).has_value();
      return std::tuple(is_full, slots[node->id]);
    });
    return best == nodes->end() ? "" : (*best)->id;
  }

 private:
  static TaskGroup without_csi_volumes(TaskGroup group) {
    std::erase_if(group.volumes, [](const auto& entry) { return entry.second.type == "csi"; });
    return group;
  }

  // An allocation needs all of its volumes on one node.
  std::string home_of_slot(int slot) const {
    for (const auto& [label, request] : group_.volumes) {
      const auto volume =
          state_.find<CsiVolume>(store::volume_key(*job_.namespace_, volume_id_for(request, slot)));
      if (request.type == "csi" && volume && !home_of(*volume).empty()) return home_of(*volume);
    }
    return "";
  }

  const State& state_;
  const Job& job_;
  const TaskGroup& group_;
  TaskGroup bare_group_;
  scheduler::Feasibility feasibility_;
  scheduler::Demand demand_;
};

struct Wish {
  const TaskGroup* group;
  int slot;
  CsiVolume volume;
};

// Those that are missing, or that were asked for by a job and are not made yet.
std::vector<Wish> wishes_of(const State& state, const Job& job) {
  std::vector<Wish> wishes;
  for (const TaskGroup& group : job.task_groups) {
    for (const auto& [label, request] : group.volumes) {
      const int slots = request.per_alloc ? *group.count : std::min(*group.count, 1);
      for (int slot = 0; request.create && slot < slots; ++slot) {
        const VolumeId id = volume_id_for(request, slot);
        const Ref<CsiVolume> stored = state.find<CsiVolume>(store::volume_key(*job.namespace_, id));
        if (stored && stored->intent != VolumeIntent::creating) continue;
        Result<CsiVolume> volume = specification_for(request, id);
        if (!volume) continue;
        volume->namespace_ = *job.namespace_;
        volume->name = name_for(state, *volume);
        volume->intent = VolumeIntent::creating;
        if (!stored || stored->name == volume->name) wishes.push_back({&group, slot, *std::move(volume)});
      }
    }
  }
  return wishes;
}

// Whether the wish is to take the stored volume's place. If so, it is given what must not be lost.
bool supersedes(CsiVolume& wish, const CsiVolume& stored) {
  wish.secrets = stored.secrets;
  if (specification_of(wish) == specification_of(stored) || !stored.unanswered_by.empty()) return false;
  wish.create_index = stored.create_index;
  wish.create_time = stored.create_time;
  if (!may_have_disk(stored)) return true;
  wish.setback = stored.setback;
  wish.topologies = stored.topologies;
  return wish.plugin_id == stored.plugin_id;
}

// Only a healthy instance shows whether the plugin's disks are tied to nodes.
bool is_known_well(const State& state, const CsiPlugin& plugin) {
  if (!plugin.controller_required || !plugin.requires_topologies) return !awaits_controller(plugin);
  return std::ranges::any_of(state.nodes_by_controller().of(plugin.id), [&](const Ref<Node>& node) {
    return node->csi_controller_plugins.at(plugin.id).healthy;
  });
}

bool grant(Edit& edit, const Job& job, Wish wish) {
  CsiVolume& volume = wish.volume;
  const Ref<CsiPlugin> plugin = edit.state().find<CsiPlugin>(volume.plugin_id);
  if (!plugin || !is_known_well(edit.state(), *plugin)) return false;
  const Ref<CsiVolume> stored = edit.state().find<CsiVolume>(store::key_of(volume));
  if (stored && !supersedes(volume, *stored)) return false;
  if (volume.topologies.empty() && !local_controllers(edit.state(), plugin->id).empty()) {
    const std::string home = GroupHomes(edit, job, *wish.group).choose(volume, wish.slot);
    if (home.empty()) return false;
    set_home(volume, home);
  }
  edit.put(std::move(volume));
  return true;
}

}  // namespace

bool creates_volumes(const Job& job) {
  if (is_stopped(job) || is_template(job) || (runs_to_completion(job) && job.status == job_dead))
    return false;
  return std::ranges::any_of(job.task_groups, [](const TaskGroup& group) {
    return std::ranges::any_of(group.volumes,
                               [](const auto& entry) { return entry.second.create.has_value(); });
  });
}

Status check_job_can_create(const State& state, const Job& job) {
  if (!creates_volumes(job)) return {};
  for (const Wish& wish : wishes_of(state, job)) {
    const Ref<CsiPlugin> plugin = state.find<CsiPlugin>(wish.volume.plugin_id);
    if (!plugin || awaits_controller(*plugin)) continue;
    Status able = check_can_create(*plugin, wish.volume);
    if (able && !wish.volume.snapshot_id.empty() && !local_controllers(state, plugin->id).empty()) {
      if (const auto homes = homes_for(state, wish.volume); !homes) able = homes.error();
    }
    if (!able) return able.error().within(fmt::format("{} does not exist", mention(wish.volume)));
  }
  return {};
}

std::vector<std::string> provide_job_volumes(Edit& edit, std::vector<Ref<Job>> jobs) {
  std::ranges::sort(jobs, std::greater(), [](const Ref<Job>& job) { return job->job_modify_index; });
  std::set<std::string> seen;
  std::vector<std::string> changed;
  for (const Ref<Job>& job : jobs) {
    for (Wish& wish : wishes_of(edit.state(), *job)) {
      const std::string key = store::key_of(wish.volume);
      if (seen.insert(key).second && grant(edit, *job, std::move(wish))) changed.push_back(key);
    }
  }
  return changed;
}

}  // namespace berth::server
