#pragma once

#include "base/random.hpp"
#include "chronicle.hpp"
#include "etcd_cluster.hpp"
#include "network.hpp"
#include "provider.hpp"

namespace berth::sim {

// All that is not Berth, and outlives its agents.
struct World {
  explicit World(uint64_t seed) : random(seed), dice(~seed) { executor.start(); }

  template <class Range>
  auto pick(Range&& range) -> decltype(*range.begin()) {
    return *std::next(range.begin(), static_cast<ptrdiff_t>(dice.below(range.size())));
  }
  bool one_in(uint64_t times) { return dice.below(times) == 0; }
  Duration up_to(Duration most) { return Duration(dice.below(most.count())); }

  SeededRandom random;  // For the agents.
  SeededRandom dice;    // For what befalls them.
  Timeline timeline;
  Chronicle chronicle{timeline};
  Network network;
  Process executor{timeline, "world", {}};
  Provider provider{executor, chronicle};
  EtcdCluster etcd{executor, network, dice, chronicle};
};

}  // namespace berth::sim
