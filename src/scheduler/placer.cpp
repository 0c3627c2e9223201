#include "scheduler/placer.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "model/disk_claim.hpp"
#include "scheduler/metrics.hpp"

namespace berth::scheduler {
namespace {

// Nodes compared for each placement. Affinities and spread get more, within a budget for the group.
constexpr size_t plain_sample = 8;
constexpr size_t least_preferring_sample = 16;
constexpr size_t most_preferring_sample = 256;
constexpr size_t preferring_budget = 16'384;

// Scores take more memory than the rest of an allocation, so larger groups go without.
constexpr int largest_group_with_scores = 20;
constexpr size_t scores_kept = 5;

size_t sample_size_for(const Ranking& ranking, size_t placements) {
  if (!ranking.has_preferences()) return plain_sample;
  const size_t affordable = preferring_budget / std::max<size_t>(placements, 1);
  return std::clamp(affordable, least_preferring_sample, most_preferring_sample);
}

bool failed_on(const Allocation* previous, const Node& node) {
  if (previous == nullptr || previous->client_status != ClientStatus::failed) return false;
  if (previous->node_id == node.id) return true;
  return previous->reschedule_tracker && std::ranges::count(previous->reschedule_tracker->events, node.id,
                                                            &RescheduleEvent::prev_node_id) > 0;
}

std::vector<size_t> best_first(const std::vector<Contender>& contenders) {
  std::vector<std::pair<double, size_t>> ranks;
  ranks.reserve(contenders.size());
  for (const Contender& contender : contenders) {
    ranks.emplace_back(-contender.score.total(), ranks.size());
  }
  std::ranges::sort(ranks);
  const auto order = std::views::values(ranks);
  return {order.begin(), order.end()};
}

}  // namespace

Placer::Placer(const Context& context, ClusterRoom& room, const Preemptor& preemptor, Census& census,
               const Job& job, const TaskGroup& group, size_t expected, const VolumeSlot& slot)
    : context_(context),
      room_(room),
      preemptor_(preemptor),
      job_(job),
      group_(group),
      residents_(census[*group.name]),
      feasibility_(job, group, &slot),
      distinctness_(job),
      demand_(job, group, context.config, slot.index),
      ranking_(job, group, context.config.scheduler_algorithm),
      csi_needs_(context.state, job, group, slot.index),
      sample_size_(sample_size_for(ranking_, expected)),
      rotation_size_(std::max(sample_size_, 2 * expected)),
      next_node_(context.state.table<Node>().rows().lower_bound(context.random.uuid())),
      unseen_nodes_(context.state.table<Node>().size()),
      metrics_(blank_metrics(job)) {
  for (const auto& [node, allocations] : residents_) {
    Ranking::count(ranking_.standing_of(*node), allocations);
  }
  if (distinctness_.empty()) return;
  for (const auto& [name, residents] : census) {
    for (const auto& [node, allocations] : residents) {
      distinctness_.count(*node, name, allocations);
    }
  }
}

std::optional<Spot> Placer::place(int index, const Allocation* previous) {
  if (has_csi_volume_per_alloc(group_)) turn_to(index);
  if (first_failure_ && csi_needs_.to_any_node()) return std::nullopt;
  const bool is_live = previous != nullptr && !is_terminal(*previous);
  std::optional<Spot> spot = is_live ? replace(*previous) : search(previous);
  if (!spot && !is_live) spot = preempt(previous);
  if (!spot && !first_failure_) first_failure_ = explain_failure();
  return spot;
}

void Placer::keep(const Allocation& replaced, const Spot& replacement) {
  const Node& node = *context_.state.find<Node>(replaced.node_id);
  if (&node != replacement.node) count(node, ranking_.standing_of(node), 1);
}

// A node that would not do for the last allocation's volumes may do for this one's.
void Placer::turn_to(int index) {
  for (const auto& [candidate, why] : passed_over_) {
    rotation_.push_back(candidate);
  }
  passed_over_.clear();
  csi_needs_ = CsiNeeds(context_.state, job_, group_, index);
}

std::optional<Spot> Placer::replace(const Allocation& live) {
  const Node& old_node = *context_.state.find<Node>(live.node_id);
  const Standing old_standing = ranking_.standing_of(old_node);
  count(old_node, old_standing, -1);
  std::optional<Spot> spot = search(&live);
  if (!spot && (!first_failure_ || has_csi_volume_per_alloc(group_))) {
    // Its leaving may have opened nodes that share a distinct property with its own.
    rotation_.insert(rotation_.end(), crowded_.begin(), crowded_.end());
    crowded_.clear();
    spot = search(&live);
  }
  if (!spot) spot = preempt(&live);
  if (!spot) count(old_node, old_standing, 1);
  return spot;
}

std::optional<Spot> Placer::search(const Allocation* previous) {
  const Node* old_node = previous != nullptr ? context_.state.find<Node>(previous->node_id).get() : nullptr;
  if (keeps_disk(group_)) {
    if (std::optional<Spot> spot = claim_on(old_node, previous)) return spot;
  }
  const Node* attached = room_.csi().attached_node(csi_needs_, previous);
  if (attached != nullptr && !failed_on(previous, *attached)) {
    if (std::optional<Spot> spot = claim_on(attached, previous)) return spot;
  }
  // The predecessor's node is always considered: it may have room for this one placement and no other.
  std::optional<Candidate> home = favoured(old_node, previous);
  while (true) {
    std::vector<Candidate*> sample = draw_sample(previous);
    const auto is_home = [&](const Candidate* drawn) { return drawn->room == home->room; };
    if (home && std::ranges::none_of(sample, is_home)) sample.push_back(&*home);
    if (sample.empty()) return std::nullopt;

    std::optional<Spot> spot = claim_best(sample, previous);
    for (Candidate* candidate : sample) {
      if (candidate->in_rotation) rotation_.push_back(candidate);
    }
    if (spot) return spot;
    home.reset();
  }
}

// After a search has failed, by which every node has been seen. Scores decide only between equal harms.
std::optional<Spot> Placer::preempt(const Allocation* previous) {
  if (!preemptor_.is_enabled()) return std::nullopt;
  std::vector<Candidate*> sample;
  std::optional<Harm> least;
  for (Candidate& candidate : feasible_) {
    const std::optional<Harm> harm = harm_of_clearing(*candidate.room, previous);
    if (!harm || (least && harm > least)) continue;
    const Node& node = candidate.room->node();
    if (csi_objection(node, previous) || distinctness_.to_adding(node, *group_.name)) continue;
    if (std::exchange(least, harm) != harm) sample.clear();
    if (sample.size() < sample_size_) sample.push_back(&candidate);
  }
  return sample.empty() ? std::nullopt : claim_best(sample, previous, true);
}

std::optional<Harm> Placer::harm_of_clearing(const NodeRoom& room, const Allocation* previous) {
  if (inheritance(previous, room.node()) == nullptr) previous = nullptr;
  const auto [known, is_new] = quotes_.try_emplace(&room.node());
  if (is_new || known->second.previous != previous) {
    const std::optional<Clearance> clearance = preemptor_.clear(room, demand_, previous);
    known->second = {previous, clearance ? std::optional(clearance->harm) : std::nullopt};
  }
  return known->second.harm;
}

std::optional<Spot> Placer::claim_on(const Node* node, const Allocation* previous) {
  std::optional<Candidate> candidate = favoured(node, previous);
  return candidate ? claim_best({&*candidate}, previous) : std::nullopt;
}

// The node, which may be null, as a candidate out of its turn.
std::optional<Placer::Candidate> Placer::favoured(const Node* node, const Allocation* previous) {
  if (node == nullptr || !accepts_work(*node) || !in_scope(job_, *node)) return std::nullopt;
  if (feasibility_.to_starting_on(*node) || distinctness_.to_adding(*node, *group_.name)) return std::nullopt;
  NodeRoom& room = room_.on(*node);
  if (csi_objection(*node, previous) || room.shortage(demand_, inheritance(previous, *node)))
    return std::nullopt;
  return Candidate{.room = &room, .standing = ranking_.standing_of(*node), .in_rotation = false};
}

Objection Placer::csi_objection(const Node& node, const Allocation* previous) {
  const Objection objection = csi_needs_.to_starting_on(node);
  return objection ? objection : room_.csi().to_adding(csi_needs_, node, previous);
}

Placer::Candidate* Placer::discover() {
  const auto& nodes = context_.state.table<Node>().rows();
  while (unseen_nodes_ > 0) {
    --unseen_nodes_;
    if (next_node_ == nodes.end()) next_node_ = nodes.begin();
    const Node& node = *(next_node_++)->second;
    if (!note_candidate(metrics_, job_, node)) continue;
    const Objection objection = feasibility_.to_starting_on(node);
    if (!objection) return &feasible_.emplace_back(Candidate{&room_.on(node), ranking_.standing_of(node)});
    note_filtered(metrics_, node, *objection);
  }
  return nullptr;
}

Placer::Candidate* Placer::next_candidate(size_t in_hand) {
  if (rotation_.size() + in_hand < rotation_size_) {
    if (Candidate* fresh = discover()) return fresh;
  }
  if (rotation_.empty()) return nullptr;
  Candidate* next = rotation_.front();
  rotation_.pop_front();
  return next;
}

std::vector<Placer::Candidate*> Placer::draw_sample(const Allocation* previous) {
  std::vector<Candidate*> sample;
  sample.reserve(sample_size_ + 1);
  while (sample.size() < sample_size_) {
    Candidate* candidate = next_candidate(sample.size());
    if (candidate == nullptr) break;
    const Node& node = candidate->room->node();
    if (const Objection why = csi_objection(node, previous)) {
      passed_over_.emplace_back(candidate, *why);
    } else if (distinctness_.to_adding(node, *group_.name)) {
      crowded_.push_back(candidate);
    } else if (const Objection dimension = candidate->room->shortage(demand_, inheritance(previous, node))) {
      retire(*candidate, *dimension);
    } else {
      sample.push_back(candidate);
    }
  }
  return sample;
}

std::optional<Spot> Placer::claim_best(const std::vector<Candidate*>& sample, const Allocation* previous,
                                       bool by_preemption) {
  std::vector<Contender> contenders;
  contenders.reserve(sample.size());
  for (const Candidate* candidate : sample) {
    const Node& node = candidate->room->node();
    contenders.push_back({.standing = &candidate->standing,
                          .headroom = candidate->room->headroom_after(demand_, inheritance(previous, node)),
                          .failed_here = failed_on(previous, node)});
  }
  ranking_.score(contenders);

  const std::vector<size_t> order = best_first(contenders);
  for (auto at = order.begin(); at != order.end(); ++at) {
    Candidate& candidate = *sample[*at];
    const Node& node = candidate.room->node();
    Clearance clearance;
    if (by_preemption) clearance = preemptor_.clear(*candidate.room, demand_, previous).value_or(Clearance());
    auto resources =
        candidate.room->claim(demand_, inheritance(previous, node), context_.random, clearance.vacated);
    if (resources) {
      count(node, candidate.standing, 1);
      room_.csi().book(csi_needs_, node);
      return Spot{&node, *std::move(resources), describe(sample, contenders, {at, order.end()}),
                  std::move(clearance.displaced)};
    }
    if (candidate.in_rotation) retire(candidate, resources.error().message);
  }
  return std::nullopt;
}

void Placer::retire(Candidate& candidate, std::string_view dimension) {
  candidate.in_rotation = false;
  note_exhausted(metrics_, candidate.room->node(), dimension);
}

void Placer::count(const Node& node, const Standing& standing, int allocations) {
  quotes_.erase(&node);
  residents_[&node] += allocations;
  Ranking::count(standing, allocations);
  distinctness_.count(node, *group_.name, allocations);
}

Ref<PlacementMetrics> Placer::describe(const std::vector<Candidate*>& sample,
                                       const std::vector<Contender>& contenders,
                                       std::span<const size_t> order) {
  if (*group_.count > largest_group_with_scores) {
    Ref<PlacementMetrics>& brief = brief_metrics_[sample.size()];
    if (!brief) {
      brief = share(
          PlacementMetrics{.nodes_evaluated = static_cast<int>(sample.size()), .node_pool = *job_.node_pool});
    }
    return brief;
  }
  PlacementMetrics metrics = metrics_;
  metrics.nodes_evaluated = std::max(metrics.nodes_evaluated, static_cast<int>(sample.size()));
  std::erase_if(metrics.nodes_available, [](const auto& datacenter) { return datacenter.second == 0; });
  for (const size_t at : order.first(std::min(order.size(), scores_kept))) {
    metrics.score_meta_data.push_back(explain(contenders[at].score, sample[at]->room->node()));
  }
  return share(std::move(metrics));
}

// Just after a failure, by which every node has been seen.
PlacementMetrics Placer::explain_failure() const {
  PlacementMetrics metrics = metrics_;
  for (const auto& [candidate, why] : passed_over_) {
    note_filtered(metrics, candidate->room->node(), why);
  }
  for (const Candidate* candidate : crowded_) {
    const Node& node = candidate->room->node();
    if (const Objection objection = distinctness_.to_adding(node, *group_.name)) {
      note_filtered(metrics, node, *objection);
    }
  }
  return metrics;
}

}  // namespace berth::scheduler
