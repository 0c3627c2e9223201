#include "scheduler/placing.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "scheduler/metrics.hpp"

namespace berth::scheduler {
namespace {

// The placements that run one version of the job.
struct Batch {
  std::vector<const Placement*> placements;
  std::vector<const Placement*> updates;
};

// Oldest version first, since those placements restore what was running.
std::map<uint64_t, Batch> by_version(const GroupChanges& changes) {
  std::map<uint64_t, Batch> batches;
  for (const Placement& placement : changes.placements) {
    batches[*placement.job->job_modify_index].placements.push_back(&placement);
  }
  if (changes.update_limit == 0) return batches;
  for (const Placement& update : changes.updates) {
    batches[*update.job->job_modify_index].updates.push_back(&update);
  }
  return batches;
}

const Job& job_of(const Batch& batch) {
  return *(batch.placements.empty() ? batch.updates : batch.placements).front()->job;
}

struct Outcome {
  int updated = 0;
  int waiting = 0;
};

// An update without room is passed over for the next, and waits only if too few others could be made.
template <class Attempt>
Outcome attempt_all(const Batch& batch, int update_limit, const Attempt& attempt) {
  Outcome outcome;
  for (const Placement* placement : batch.placements) {
    if (!attempt(*placement)) ++outcome.waiting;
  }
  const int wanted = std::min(update_limit, static_cast<int>(batch.updates.size()));
  for (const Placement* update : batch.updates) {
    if (outcome.updated == wanted) break;
    if (attempt(*update)) ++outcome.updated;
  }
  outcome.waiting += wanted - outcome.updated;
  return outcome;
}

}  // namespace

int place_counted(const Context& context, ClusterRoom& room, Census& census, const TaskGroup& group,
                  const GroupChanges& changes, Draft& draft) {
  int updated = 0;
  for (const auto& [version, batch] : by_version(changes)) {
    const Job& job = job_of(batch);
    const size_t expected =
        batch.placements.size() + std::min<size_t>(batch.updates.size(), changes.update_limit);
    const TaskGroup& wanted = *find_group(job, *group.name);
    std::optional<Placer> placer(std::in_place, context, room, census, job, wanted, expected);
    std::optional<PlacementMetrics> slot_failure;
    const Outcome outcome = attempt_all(batch, changes.update_limit, [&](const Placement& placement) {
      // A node that will not do for one slot may do for the next, so each has a search of its own.
      const bool is_apart = has_volume_slots(wanted);
      if (is_apart) {
        placer.emplace(context, room, census, job, wanted, 1,
                       volume_slot(context.state, job, wanted, placement.index));
      }
      std::optional<Spot> spot = placer->place(placement.previous.get());
      if (!spot && is_apart && !slot_failure) slot_failure = placer->explain_failure();
      if (!spot) return false;
      draft.place(placement, *group.name, *std::move(spot));
      return true;
    });
    if (outcome.waiting > 0) {
      draft.note_failure(*group.name, slot_failure ? *slot_failure : placer->explain_failure(),
                         outcome.waiting);
    }
    updated += outcome.updated;
  }
  return updated;
}

int place_per_node(const Context& context, ClusterRoom& room, const TaskGroup& group,
                   const GroupChanges& changes, Draft& draft) {
  int updated = 0;
  PlacementMetrics survey = changes.survey;
  for (const auto& [version, batch] : by_version(changes)) {
    const Job& job = job_of(batch);
    const Demand demand(job, *find_group(job, *group.name), context.config);
    const auto metrics = share(PlacementMetrics{.nodes_evaluated = 1, .node_pool = *job.node_pool});
    const Outcome outcome = attempt_all(batch, changes.update_limit, [&](const Placement& placement) {
      const Node& node = *placement.node;
      auto resources =
          room.on(node).claim(demand, inheritance(placement.previous.get(), node), context.random);
      if (!resources) {
        note_exhausted(survey, node, resources.error().message);
        // A full node that runs no version of the job is not worth failing a deployment for.
        if (!placement.previous || is_terminal(*placement.previous)) draft.lower_goal(*group.name);
        return false;
      }
      draft.place(placement, *group.name, {&node, *std::move(resources), metrics});
      return true;
    });
    if (outcome.waiting > 0) draft.note_failure(*group.name, survey, outcome.waiting);
    updated += outcome.updated;
  }
  return updated;
}

}  // namespace berth::scheduler
