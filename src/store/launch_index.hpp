#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "model/job.hpp"
#include "model/launch_state.hpp"

namespace berth::store {

// How jobs stand to each other, as parents, children and dependencies. All jobs go by job_key(), and no
// question costs more for a job with many children.
class LaunchIndex {
 public:
  // In the order of starting: by priority, then first come, first served.
  struct Place {
    int negated_priority;
    uint64_t create_index;
    std::string child;
    auto operator<=>(const Place&) const = default;
  };

  // The children that have a turn.
  struct Children {
    std::set<Place> queued;
    std::set<std::string> admitted;

    bool empty() const { return queued.empty() && admitted.empty(); }
  };

  // These two are valid until the next change to the state.
  const Children& children_of(std::string_view parent) const;
  const std::set<std::string>& waiting_for(std::string_view job) const;

  // The ID of the child that was dispatched with this idempotency token, or "".
  std::string dispatched_with(std::string_view parent, std::string_view token) const;

  // Whether any job names this one in a `depends_on` block.
  bool has_dependents(std::string_view job) const { return dependents_.contains(job); }

  void update(const Ref<Job>& before, const Ref<Job>& after);
  void update(const Ref<ChildTurn>& before, const Ref<ChildTurn>& after);
  void update(const Ref<DependencyWait>& before, const Ref<DependencyWait>& after);

 private:
  std::map<std::string, Children, std::less<>> children_;
  std::map<std::string, std::set<std::string>, std::less<>> waiting_;
  std::map<std::string, std::string, std::less<>> tokens_;
  std::map<std::string, size_t, std::less<>> dependents_;
};

}  // namespace berth::store
