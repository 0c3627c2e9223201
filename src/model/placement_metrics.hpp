#pragma once

#include <string>

#include "base/json.hpp"

namespace berth {

struct NodeScore {
  std::string node_id;
  Map<double> scores;
  double norm_score = 0;
  bool operator==(const NodeScore&) const = default;
};
BOOST_DESCRIBE_STRUCT(NodeScore, (), (node_id, scores, norm_score))

// Why a placement went where it did, or went nowhere.
struct PlacementMetrics {
  int nodes_evaluated = 0;
  int nodes_filtered = 0;
  int nodes_in_pool = 0;
  std::string node_pool;
  Map<int> nodes_available;  // By datacenter.
  Map<int> class_filtered;
  Map<int> constraint_filtered;
  int nodes_exhausted = 0;
  Map<int> class_exhausted;
  Map<int> dimension_exhausted;
  List<NodeScore> score_meta_data;
  int coalesced_failures = 0;  // Further allocations of the group that failed alike.
  bool operator==(const PlacementMetrics&) const = default;
};
BOOST_DESCRIBE_STRUCT(PlacementMetrics, (),
                      (nodes_evaluated, nodes_filtered, nodes_in_pool, node_pool, nodes_available,
                       class_filtered, constraint_filtered, nodes_exhausted, class_exhausted,
                       dimension_exhausted, score_meta_data, coalesced_failures))
BERTH_DECLARE_JSON(PlacementMetrics);

}  // namespace berth
