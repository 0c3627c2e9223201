#pragma once

#include <map>
#include <string>

#include "chronicle.hpp"
#include "store/state.hpp"

namespace berth::sim {

// Tells the chronicle how the leader's state changes, and counts the rare turns that leases take.
class Narrator {
 public:
  explicit Narrator(Chronicle& chronicle) : chronicle_(chronicle) {}

  // `new_leader` is a name, if this is the first state that the server has had since it took over.
  void follow(const store::State& state, const std::string& new_leader);

 private:
  void count(const store::State& state, const NodeLease& before, const NodeLease& after);
  void describe(const store::State& state);

  Chronicle& chronicle_;
  std::map<std::string, Ref<NodeLease>> leases_;
  std::map<std::string, std::string> told_;  // By subject.
};

}  // namespace berth::sim
