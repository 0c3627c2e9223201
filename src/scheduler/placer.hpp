#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "scheduler/csi_needs.hpp"
#include "scheduler/demand.hpp"
#include "scheduler/feasibility.hpp"
#include "scheduler/fit.hpp"
#include "scheduler/preemption.hpp"
#include "scheduler/ranking.hpp"
#include "scheduler/scheduler.hpp"
#include "scheduler/volumes.hpp"

namespace berth::scheduler {

// How many live allocations each group of a job has on each node.
using Census = std::map<std::string_view, std::unordered_map<const Node*, int>>;

// Room that has been set aside for one allocation.
struct Spot {
  const Node* node = nullptr;
  Ref<AllocatedResources> resources;
  Ref<PlacementMetrics> metrics;
  Allocations displaced;  // They hold that room now.
};

// Chooses nodes for the allocations of one group.
//
// It walks the nodes from a random start, testing each at most once, and compares only a few for each
// placement. A node that is found full is not looked at again, since a plan frees nothing. Only when
// all are full does it ask the preemptor about each.
class Placer {
 public:
  // `expected` is how many placements there will be. The placer keeps `census` up to date.
  Placer(const Context& context, ClusterRoom& room, const Preemptor& preemptor, Census& census,
         const Job& job, const TaskGroup& group, size_t expected, const VolumeSlot& slot = {});

  // `previous` is the allocation to be replaced, or null. If that is live, success counts it as stopped.
  std::optional<Spot> place(int index, const Allocation* previous);

  // Counts a replaced allocation again if its replacement went elsewhere, since it may yet stay.
  void keep(const Allocation& replaced, const Spot& replacement);

  // Why the first placement that failed found no node.
  const PlacementMetrics& first_failure() const { return *first_failure_; }

 private:
  struct Candidate {
    NodeRoom* room = nullptr;
    Standing standing;
    bool in_rotation = true;
  };

  // What the preemptor has said of a node. It holds until something is placed there.
  struct Quote {
    const Allocation* previous = nullptr;  // If that is on the node.
    std::optional<Harm> harm;
  };

  void turn_to(int index);
  std::optional<Spot> replace(const Allocation& live);
  std::optional<Spot> search(const Allocation* previous);
  std::optional<Spot> preempt(const Allocation* previous);
  std::optional<Harm> harm_of_clearing(const NodeRoom& room, const Allocation* previous);
  std::optional<Spot> claim_on(const Node* node, const Allocation* previous);
  std::optional<Candidate> favoured(const Node* node, const Allocation* previous);
  Objection csi_objection(const Node& node, const Allocation* previous);
  Candidate* discover();
  Candidate* next_candidate(size_t in_hand);
  std::vector<Candidate*> draw_sample(const Allocation* previous);
  std::optional<Spot> claim_best(const std::vector<Candidate*>& sample, const Allocation* previous,
                                 bool by_preemption = false);
  void retire(Candidate& candidate, std::string_view dimension);
  void count(const Node& node, const Standing& standing, int allocations);
  Ref<PlacementMetrics> describe(const std::vector<Candidate*>& sample,
                                 const std::vector<Contender>& contenders, std::span<const size_t> order);
  PlacementMetrics explain_failure() const;

  const Context& context_;
  ClusterRoom& room_;
  const Preemptor& preemptor_;
  const Job& job_;
  const TaskGroup& group_;
  std::unordered_map<const Node*, int>& residents_;
  Feasibility feasibility_;
  Distinctness distinctness_;
  Demand demand_;
  Ranking ranking_;
  CsiNeeds csi_needs_;  // Of the placement at hand.
  size_t sample_size_;
  size_t rotation_size_;

  store::Table<Node>::Rows::Iterator next_node_;
  size_t unseen_nodes_;
  std::deque<Candidate> feasible_;
  std::deque<Candidate*> rotation_;  // Those that may have room, least recently tried first.
  std::vector<Candidate*> crowded_;  // Those that a distinct_* constraint ruled out when last tried.
  std::vector<std::pair<Candidate*, std::string_view>> passed_over_;  // For `csi_needs_`, and why.
  std::unordered_map<const Node*, Quote> quotes_;
  std::optional<PlacementMetrics> first_failure_;
  PlacementMetrics metrics_;
  std::map<size_t, Ref<PlacementMetrics>> brief_metrics_;  // By the number of nodes compared.
};

}  // namespace berth::scheduler
