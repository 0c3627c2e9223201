#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/placement_metrics.hpp"
#include "model/scheduler_config.hpp"
#include "scheduler/fit.hpp"
#include "scheduler/matcher.hpp"

// Which of the nodes that would do is best.
namespace berth::scheduler {

// The allocations of a group on the nodes that share one value of a spread attribute.
struct SpreadShare {
  int used = 0;
  double wanted = 0;
};

// What ranking has looked up about a node. The counts are shared, and so stay current.
struct Standing {
  int* siblings = nullptr;
  double affinity = 0;
  std::vector<SpreadShare*> shares;  // One for each spread block. Null where the node lacks the attribute.
};

// Higher is better. Each part is between -1 and 1.
struct Score {
  double packing = 0;
  double anti_affinity = 0;
  double reschedule_penalty = 0;
  double affinity = 0;
  double spread = 0;

  double total() const { return packing + anti_affinity + reschedule_penalty + affinity + spread; }
};

NodeScore explain(const Score& score, const Node& node);

// One node in the running for one placement.
struct Contender {
  const Standing* standing = nullptr;
  Headroom headroom;
  bool failed_here = false;  // The allocation being replaced did, or one before it.
  Score score;
};

class Ranking {
 public:
  Ranking(const Job& job, const TaskGroup& group, SchedulerAlgorithm algorithm);

  // Whether the job says that some nodes are better than others, which is worth a wider search.
  bool has_preferences() const { return !affinities_.empty() || !spreads_.empty(); }

  Standing standing_of(const Node& node);

  // Notes that allocations of the group have come to a node or, if negative, have left it.
  static void count(const Standing& standing, int allocations);

  // Sets the score of each. An even spread is judged by comparing them with one another.
  void score(std::vector<Contender>& contenders) const;

 private:
  struct WeightedMatcher {
    Matcher matcher;
    double weight = 0;
  };
  struct SpreadRule {
    Target attribute;
    double weight = 0;
    std::unordered_map<std::string_view, SpreadShare> shares;  // By value.
    std::optional<SpreadShare> others;  // For all values that are no target. Unset in an even spread.
  };

  void add_affinities(const List<Affinity>& affinities, const Job& job);
  void add_spreads(const List<Spread>& spreads, const Job& job);
  static SpreadShare* share_of(SpreadRule& rule, const Node& node);
  void score_spread(size_t rule, std::vector<Contender>& contenders) const;

  SchedulerAlgorithm algorithm_;
  int count_;
  std::unordered_map<const Node*, int> siblings_;
  std::vector<WeightedMatcher> affinities_;
  std::vector<SpreadRule> spreads_;
};

}  // namespace berth::scheduler
