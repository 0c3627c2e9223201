#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "server/context.hpp"
#include "server/slices.hpp"

namespace berth::server {

// Serves each periodic job's timetable when its time comes.
class PeriodicLauncher {
 public:
  explicit PeriodicLauncher(const Context& context);

  void observe(const store::ChangeSet& changes);

 private:
  void look_at(const std::string& job_key);
  void look_at_clock();
  bool step();

  const Context& context_;
  Instant informed_at_;  // When the nodes have had time to report after a start of the server.
  std::set<std::string> due_;
  std::set<std::pair<Timestamp, std::string>> agenda_;
  std::map<std::string, Timestamp> appointments_;  // The agenda, by job.
  Timestamp last_look_;
  Subscription timer_;
  SlicedWork work_;
};

}  // namespace berth::server
