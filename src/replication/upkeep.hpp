#pragma once

#include <cstdint>
#include <deque>

#include "base/random.hpp"
#include "replication/etcd.hpp"
#include "runtime/executor.hpp"

namespace berth::replication {

bool should_defragment(const MemberStatus& status);

// Keeps one etcd member small. It needs no leader, since a full etcd can elect none.
class Upkeep {
 public:
  // `history` is how long a revision stays readable, at least.
  Upkeep(Executor& executor, Random& random, EtcdMember& member, Duration history);

 private:
  struct Sighting {
    Instant when;
    int64_t revision = 0;
  };

  void rest();
  void compact(const MemberStatus& status);
  void defragment(const MemberStatus& status);
  void clear_alarm(const MemberStatus& status);

  Executor& executor_;
  Random& random_;
  EtcdMember& member_;
  Duration history_;
  std::deque<Sighting> sightings_;
  Subscription step_;
};

}  // namespace berth::replication
