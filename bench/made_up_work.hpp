#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "assigned.hpp"
#include "counts.hpp"

namespace berth::bench {

// One node's tasks and mounts. Each is done the moment that it is assigned, and leaves a report owed.
class MadeUpWork {
 public:
  explicit MadeUpWork(Counts& counts) : counts_(counts) {}

  // For a new link. Its first assignments bring the mounts' reports again.
  void report_anew();
  void take(const Assigned& assigned, Timestamp now);

  // Nothing if none is owed, or while the last ones await their answer.
  std::optional<protocol::Reports> next_reports();
  void note_acknowledged();

 private:
  struct Tasks {
    std::vector<std::string> names;
    std::string deployment_id;
    Timestamp started_at;
    bool are_stopped = false;
  };

  void keep_only(const Assigned& all);
  void forget(const std::string& alloc_id);
  void run(const AssignedAllocation& alloc, Timestamp now);
  void mount(const CsiGrant& grant);
  protocol::AllocReport report_on(const std::string& alloc_id) const;

  Counts& counts_;
  std::map<std::string, Tasks> tasks_;  // By allocation.
  std::set<std::string> mounted_;       // IDs of claims.
  std::vector<std::string> unreported_allocations_;
  std::vector<protocol::MountReport> unreported_mounts_;
  int64_t in_flight_ = 0;
};

}  // namespace berth::bench
