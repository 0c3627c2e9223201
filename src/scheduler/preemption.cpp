#include "scheduler/preemption.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "model/plugin_tasks.hpp"
#include "scheduler/configuration.hpp"
#include "scheduler/draft.hpp"

namespace berth::scheduler {
namespace {

struct Candidate {
  Ref<Allocation> alloc;
  int priority = 0;  // 0, which is below any job's, for one that is leaving anyway.
  double relief = 0;
  double size = 0;
};

bool has_other_controller(const store::State& state, const std::string& plugin_id, const Allocation& own) {
  return std::ranges::any_of(state.nodes_by_controller().of(plugin_id), [&](const Ref<Node>& node) {
    const CsiInfo& info = node->csi_controller_plugins.at(plugin_id);
    const Ref<Allocation> alloc = state.find<Allocation>(info.alloc_id);
    const bool outranks =
        alloc && std::tie(alloc->job->priority, alloc->id) > std::tie(own.job->priority, own.id);
    return node->status == NodeStatus::ready && info.healthy && outranks && !is_terminal(*alloc);
  });
}

// Without its node plugin a volume cannot be unmounted, and without a controller none can move. Of several
// controllers the same one is always kept, so that one plan cannot take each for the sake of the other.
bool serves_volumes(const store::State& state, const Allocation& alloc) {
  return std::ranges::any_of(group_of(alloc).tasks, [&](const Task& task) {
    const auto& plugin = task.csi_plugin_config;
    if (!plugin) return false;
    const auto is_served = [&](const auto& record) { return record->plugin_id == plugin->id; };
    return std::ranges::any_of(state.csi_claims_by_node().of(alloc.node_id), is_served) ||
           std::ranges::any_of(state.attachments_by_node().of(alloc.node_id), is_served) ||
           (plugin->type != "node" && !has_other_controller(state, plugin->id, alloc));
  });
}

// Adds up, over the resources that are short, how many times each shortfall the allocation holds.
// Its relief counts no more than is needed, so all that would do alone are equal in that.
void weigh(Candidate& candidate, const NodeRoom::Amounts& free) {
  const AllocatedResources& held = *candidate.alloc->allocated_resources;
  for (const auto& [amount, left] :
       {std::pair(held.peak_cpu_shares, free.cpu_shares), std::pair(held.peak_memory_mb, free.memory_mb),
        std::pair(held.shared.disk_mb, free.disk_mb)}) {
    if (left >= 0) continue;
    const double share = static_cast<double>(amount) / static_cast<double>(-left);
    candidate.relief += std::min(share, 1.0);
    candidate.size += share;
  }
}

// Who is first offered to stay: the most important, then those that help least, then the needlessly large,
// then the oldest, which has the most work to lose.
auto claim_to_stay(const Candidate& candidate) {
  return std::tuple(-candidate.priority, candidate.relief, -candidate.size, candidate.alloc->create_index,
                    std::string_view(candidate.alloc->id));
}

// A replacement that pulls its images beside its incumbent never runs together with it, though the node's
// usage has both. So while both stay, the smaller one's amounts are free without any eviction.
class Overlaps {
 public:
  // `residents` are the node's allocations that are not leaving, in the order of their IDs.
  explicit Overlaps(const Allocations& residents) {
    for (const Ref<Allocation>& alloc : residents) {
      if (!awaits(*alloc, TakeoverCue::images)) continue;
      const auto incumbent = std::ranges::lower_bound(residents, alloc->takeover->from, {}, &Allocation::id);
      if (incumbent == residents.end() || (*incumbent)->id != alloc->takeover->from) continue;
      partners_.emplace(alloc.get(), incumbent->get());
      partners_.emplace(incumbent->get(), alloc.get());
    }
  }

  // Call it when an allocation is to stay, and again with `stays` false if that is taken back.
  void note(const Allocation& alloc, bool stays, store::NodeUsage& vacated) {
    const auto partner = partners_.find(&alloc);
    if (partner == partners_.end()) return;
    if (stays) staying_.insert(&alloc);
    if (!stays) staying_.erase(&alloc);
    if (!staying_.contains(partner->second)) return;
    const AllocatedResources& one = *alloc.allocated_resources;
    const AllocatedResources& other = *partner->second->allocated_resources;
    AllocatedResources overlap;
    overlap.peak_cpu_shares = std::min(one.peak_cpu_shares, other.peak_cpu_shares);
    overlap.peak_memory_mb = std::min(one.peak_memory_mb, other.peak_memory_mb);
    overlap.shared.disk_mb = std::min(one.shared.disk_mb, other.shared.disk_mb);
    stays ? vacated.add(overlap) : vacated.remove(overlap);
  }

 private:
  std::map<const Allocation*, const Allocation*> partners_;
  std::set<const Allocation*> staying_;
};

}  // namespace

Preemptor::Preemptor(const Context& context, const Job& job, const Draft& draft)
    : context_(context), job_(job), draft_(draft), is_enabled_(may_preempt(job, context.config)) {}

bool Preemptor::is_leaving(const Allocation& alloc) const {
  return is_terminal(alloc) || draft_.stops(alloc.id);
}

bool Preemptor::may_evict(const Allocation& alloc) const {
  if (*alloc.job->priority > *job_.priority - preemption_margin) return false;
  if (alloc.job_id == job_.id && alloc.namespace_ == job_.namespace_) return false;
  // This job's own claims are not stored yet.
  return !runs_plugin(alloc) || (!uses_csi(job_) && !serves_volumes(context_.state, alloc));
}

std::optional<Clearance> Preemptor::clear(const NodeRoom& room, const Demand& demand,
                                          const Allocation* previous) const {
  if (!is_enabled_) return std::nullopt;
  std::vector<Candidate> candidates;
  Clearance clearance;
  Allocations residents;
  for (const Ref<Allocation>& alloc : context_.state.allocations_by_node().of(room.node().id)) {
    const bool is_previous = previous != nullptr && alloc->id == previous->id;
    if (!store::holds_resources(*alloc) || is_previous) continue;
    if (!is_leaving(*alloc)) {
      residents.push_back(alloc);
    } else if (!draft_.hands_over(alloc->id)) {
      candidates.push_back({alloc});
      clearance.vacated.add(*alloc->allocated_resources);
    }
  }
  Overlaps overlaps(residents);
  const AllocatedResources* inherited = inheritance(previous, room.node());
  const NodeRoom::Amounts free = room.free_after(demand, inherited, clearance.vacated);
  for (const Ref<Allocation>& alloc : residents) {
    if (!may_evict(*alloc)) {
      overlaps.note(*alloc, true, clearance.vacated);
      continue;
    }
    weigh(candidates.emplace_back(Candidate{alloc, *alloc->job->priority}), free);
    clearance.vacated.add(*alloc->allocated_resources);
  }

  const auto fits = [&] { return room.fit(demand, inherited, clearance.vacated, context_.random).ok(); };
  if (clearance.vacated.allocations == 0 || !fits()) return std::nullopt;
  std::ranges::sort(candidates, {}, claim_to_stay);
  for (Candidate& candidate : candidates) {
    clearance.vacated.remove(*candidate.alloc->allocated_resources);
    overlaps.note(*candidate.alloc, true, clearance.vacated);
    if (fits()) continue;
    overlaps.note(*candidate.alloc, false, clearance.vacated);
    clearance.vacated.add(*candidate.alloc->allocated_resources);
    clearance.displaced.push_back(std::move(candidate.alloc));
    clearance.harm.highest_priority = std::max(clearance.harm.highest_priority, candidate.priority);
    clearance.harm.victims += candidate.priority > 0 ? 1 : 0;
    clearance.harm.sum_of_priorities += candidate.priority;
  }
  return clearance;
}

}  // namespace berth::scheduler
