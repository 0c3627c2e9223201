#pragma once

#include <cstdint>
#include <string>

#include "base/json.hpp"

// What a server stores about when jobs start. Each record goes by its job's key.
namespace berth {

// How far a periodic job's schedule has been served. There is one while the job launches.
struct Timetable {
  std::string namespace_;
  std::string job_id;
  Timestamp served_until;  // Every launch up to this time has been made or skipped.
  std::string remark;      // Why the latest launch was not made.
};
BOOST_DESCRIBE_STRUCT(Timetable, (), (namespace_, job_id, served_until, remark))
BERTH_DECLARE_JSON(Timetable);

// A child's place among its siblings, from its launch until the last of its tasks has ended.
struct ChildTurn {
  std::string namespace_;
  std::string job_id;
  std::string parent_id;
  bool queued = false;
  int priority = 0;
  int max_running = 0;  // The parent's cap when the child came. It holds if the parent is purged.
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
};
BOOST_DESCRIBE_STRUCT(ChildTurn, (),
                      (namespace_, job_id, parent_id, queued, priority, max_running, create_index,
                       modify_index))
BERTH_DECLARE_JSON(ChildTurn);

struct AwaitedJob {
  std::string job_id;
  std::string condition;
  std::string obstacle;         // As in "it has failed". Empty while the condition holds.
  bool needs_operator = false;  // Waiting alone will not clear the obstacle.
  bool operator==(const AwaitedJob&) const = default;
};
BOOST_DESCRIBE_STRUCT(AwaitedJob, (), (job_id, condition, obstacle, needs_operator))

// A job that does not start until its `depends_on` blocks all hold.
struct DependencyWait {
  std::string namespace_;
  std::string job_id;
  List<AwaitedJob> awaited;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
};
BOOST_DESCRIBE_STRUCT(DependencyWait, (), (namespace_, job_id, awaited, create_index, modify_index))
BERTH_DECLARE_JSON(DependencyWait);

}  // namespace berth
