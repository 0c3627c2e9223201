#pragma once

#include <map>
#include <set>
#include <string>

#include "job_plan.hpp"
#include "machine.hpp"
#include "store/state.hpp"

namespace berth::sim {

class Cluster;

// What must hold after every callback. It goes by what the machines really run, and shares no code with the
// rules that are under test. The provider watches the order of calls, and Users what was acknowledged.
class Referee {
 public:
  explicit Referee(Cluster& cluster);

  void learn_of(const JobPlan& plan) { mode_of_job_[plan.id] = plan.mode; }
  // `state` is the leader's, or null. It looks only at what the last callback can have changed.
  void judge(const store::State* state, bool is_new_state);

  // A restore forgets attachments by its nature, and can bring back an end that a later state had undone.
  void allow_amnesia();

 private:
  void note_fences(const store::State* state);
  void check_users();
  void check_room(Machine& machine);
  void check_placements(const store::State& state);
  void check_reported_ends(const store::State& state, Machine& machine);
  void check_attachments_are_known(const store::State& state);

  Cluster& cluster_;
  std::map<std::string, std::string> mode_of_job_;
  // Disks that were taken from a machine, which has yet to unmount them.
  std::set<std::pair<std::string, std::string>> fenced_;
  // By claim. A restore takes back the record of a fence, and not the detach that followed it.
  std::map<std::string, uint64_t> revoked_generations_;
  bool allows_amnesia_ = false;
  uint64_t provider_changes_ = 0;
};

}  // namespace berth::sim
