#pragma once

#include <set>
#include <string>

#include "server/context.hpp"
#include "server/slices.hpp"

namespace berth::server {

// Lets held jobs start: a queued child when its turn comes, and a dependent job when its dependencies hold.
class Gatekeeper {
 public:
  explicit Gatekeeper(const Context& context);

  void observe(const store::ChangeSet& changes);

 private:
  void note_queue_of(const std::string& parent_key);
  void note_change_of(const std::string& job_key);
  bool admit_a_child();
  bool review_a_wait();

  const Context& context_;
  std::set<std::string> parents_;  // Whose queue may be able to move.
  std::set<std::string> changed_;  // Jobs that others wait for.
  std::set<std::string> round_;    // Waiting jobs to look at.
  SlicedWork work_;
};

}  // namespace berth::server
