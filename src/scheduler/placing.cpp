#include "scheduler/placing.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "scheduler/csi_needs.hpp"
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

// The error names what the node lacks as it is.
Result<Spot> claim_or_clear(NodeRoom& room, const Demand& demand, const Allocation* previous,
                            const Preemptor& preemptor, Random& random) {
  const AllocatedResources* inherited = inheritance(previous, room.node());
  Result<Ref<AllocatedResources>> resources = room.claim(demand, inherited, random);
  if (resources) return Spot{&room.node(), *std::move(resources)};
  std::optional<Clearance> clearance = preemptor.clear(room, demand, previous);
  if (clearance) resources = room.claim(demand, inherited, random, clearance->vacated);
  if (!clearance || !resources) return resources.error();
  return Spot{
      .node = &room.node(), .resources = *std::move(resources), .displaced = std::move(clearance->displaced)};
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
    const Preemptor preemptor(context, job, draft);
    std::optional<Placer> placer(std::in_place, context, room, preemptor, census, job, wanted, expected);
    std::optional<PlacementMetrics> failure;
    const Outcome outcome = attempt_all(batch, changes.update_limit, [&](const Placement& placement) {
      // A node that will not do for one slot may do for the next, so each has a search of its own.
      if (has_volume_slots(wanted)) {
        placer.emplace(context, room, preemptor, census, job, wanted, 1,
                       volume_slot(context.state, job, wanted, placement.index));
      }
      std::optional<Spot> spot = placer->place(placement.index, placement.forerunner());
      if (!spot && !failure) failure = placer->first_failure();
      if (!spot) return false;
      if (placement.incumbent && placement.cue == TakeoverCue::images)
        placer->keep(*placement.incumbent, *spot);
      draft.place(placement, *group.name, *std::move(spot));
      return true;
    });
    if (outcome.waiting > 0) draft.note_failure(*group.name, *failure, outcome.waiting);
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
    const TaskGroup& wanted = *find_group(job, *group.name);
    const Demand demand(job, wanted, context.config);
    const Preemptor preemptor(context, job, draft);
    const CsiNeeds needs(context.state, job, wanted, 0);
    const auto metrics = share(PlacementMetrics{.nodes_evaluated = 1, .node_pool = *job.node_pool});
    int unsuited = 0;
    const Outcome outcome = attempt_all(batch, changes.update_limit, [&](const Placement& placement) {
      const Node& node = *placement.node;
      const Allocation* previous = placement.forerunner();
      const bool is_vacant = previous == nullptr || is_terminal(*previous);
      if (const Objection objection = needs.to_starting_on(node)) {
        note_filtered(survey, node, *objection);
        if (is_vacant) ++unsuited;
      } else if (const Objection crowding = room.csi().to_adding(needs, node, previous)) {
        note_filtered(survey, node, *crowding);
      } else if (Result<Spot> spot =
                     claim_or_clear(room.on(node), demand, previous, preemptor, context.random)) {
        room.csi().book(needs, node);
        spot->metrics = metrics;
        draft.place(placement, *group.name, *std::move(spot));
        return true;
      } else {
        note_exhausted(survey, node, spot.error().message);
      }
      // A node that runs no version of the job is not worth failing a deployment for.
      if (is_vacant) draft.lower_goal(*group.name);
      return false;
    });
    // A node without the plugin or outside the topology is left out, like one that fails a constraint. That
    // is a failure only if the volume itself is at fault, or no node is left.
    const bool is_stranded = needs.to_any_node() || survey.nodes_filtered == survey.nodes_evaluated;
    const int waiting = outcome.waiting - (is_stranded ? 0 : unsuited);
    if (waiting > 0) draft.note_failure(*group.name, survey, waiting);
    updated += outcome.updated;
  }
  return updated;
}

}  // namespace berth::scheduler
