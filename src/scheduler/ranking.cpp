#include "scheduler/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

namespace berth::scheduler {
namespace {

// Scales weights so that their sizes add up to 1.
template <class Rule>
void normalize(std::vector<Rule>& rules) {
  double total = 0;
  for (const Rule& rule : rules) {
    total += std::abs(rule.weight);
  }
  for (Rule& rule : rules) {
    rule.weight = total > 0 ? rule.weight / total : 1 / static_cast<double>(rules.size());
  }
}

// 0 for an empty node and 1 for a full one. The curve favours filling CPU and memory alike.
double fullness(Headroom free) {
  const double emptiness =
      std::exp(free.cpu * std::numbers::ln10) + std::exp(free.memory * std::numbers::ln10);
  return (20 - emptiness) / 18;
}

double targeted_score(const SpreadShare& share) {
  return share.used < share.wanted ? 1 - share.used / share.wanted : -1;
}

double even_score(const SpreadShare& share, int least_used) {
  const int excess = share.used - least_used;
  return excess == 0 ? 1 : -1 + 1.0 / (1 + excess);
}

}  // namespace

NodeScore explain(const Score& score, const Node& node) {
  NodeScore shown{.node_id = node.id, .scores = {{"binpack", score.packing}}};
  for (const auto& [name, part] : {std::pair{"job-anti-affinity", score.anti_affinity},
                                   {"node-reschedule-penalty", score.reschedule_penalty},
                                   {"node-affinity", score.affinity},
                                   {"allocation-spread", score.spread}}) {
    if (part != 0) shown.scores[name] = part;
  }
  shown.norm_score = score.total();
  return shown;
}

Ranking::Ranking(const Job& job, const TaskGroup& group, SchedulerAlgorithm algorithm)
    : algorithm_(algorithm), count_(std::max(*group.count, 1)) {
  add_affinities(job.affinities, job);
  add_affinities(group.affinities, job);
  for (const Task& task : group.tasks) {
    add_affinities(task.affinities, job);
  }
  add_spreads(job.spreads, job);
  add_spreads(group.spreads, job);
  normalize(affinities_);
  normalize(spreads_);
}

void Ranking::add_affinities(const List<Affinity>& affinities, const Job& job) {
  for (const auto& [left, right, operand, weight] : affinities) {
    affinities_.push_back({Matcher(left, operand, right, job), static_cast<double>(*weight)});
  }
}

void Ranking::add_spreads(const List<Spread>& spreads, const Job& job) {
  for (const Spread& spread : spreads) {
    SpreadRule rule{.attribute = Target(spread.attribute, job),
                    .weight = static_cast<double>(*spread.weight)};
    int percent_left = 100;
    for (const SpreadTarget& target : spread.spread_target) {
      if (target.value == "*") continue;
      rule.shares[target.value].wanted = target.percent * static_cast<double>(count_) / 100;
      percent_left -= target.percent;
    }
    if (!rule.shares.empty())
      rule.others = SpreadShare{.wanted = percent_left * static_cast<double>(count_) / 100};
    spreads_.push_back(std::move(rule));
  }
}

SpreadShare* Ranking::share_of(SpreadRule& rule, const Node& node) {
  const std::optional<std::string_view> value = rule.attribute.on(node);
  if (!value) return nullptr;
  if (rule.others && !rule.shares.contains(*value)) return &*rule.others;
  return &rule.shares[*value];
}

Standing Ranking::standing_of(const Node& node) {
  Standing standing{.siblings = &siblings_[&node]};
  for (const auto& [matcher, weight] : affinities_) {
    if (matcher.matches(node)) standing.affinity += weight;
  }
  for (SpreadRule& rule : spreads_) {
    standing.shares.push_back(share_of(rule, node));
  }
  return standing;
}

void Ranking::count(const Standing& standing, int allocations) {
  *standing.siblings += allocations;
  for (SpreadShare* share : standing.shares) {
    if (share != nullptr) share->used += allocations;
  }
}

void Ranking::score(std::vector<Contender>& contenders) const {
  for (Contender& contender : contenders) {
    const double full = fullness(contender.headroom);
    const int siblings = *contender.standing->siblings;
    contender.score = {.packing = algorithm_ == SchedulerAlgorithm::binpack ? full : 1 - full,
                       .anti_affinity = siblings == 0 ? 0 : -std::min((siblings + 1.0) / count_, 1.0),
                       .reschedule_penalty = contender.failed_here ? -1.0 : 0.0,
                       .affinity = contender.standing->affinity};
  }
  for (size_t rule = 0; rule < spreads_.size(); ++rule) {
    score_spread(rule, contenders);
  }
}

void Ranking::score_spread(size_t rule, std::vector<Contender>& contenders) const {
  int least_used = std::numeric_limits<int>::max();
  for (const Contender& contender : contenders) {
    if (const SpreadShare* share = contender.standing->shares[rule])
      least_used = std::min(least_used, share->used);
  }
  for (Contender& contender : contenders) {
    double score = -1;
    if (const SpreadShare* share = contender.standing->shares[rule]) {
      score = spreads_[rule].others ? targeted_score(*share) : even_score(*share, least_used);
    }
    contender.score.spread += spreads_[rule].weight * score;
  }
}

}  // namespace berth::scheduler
