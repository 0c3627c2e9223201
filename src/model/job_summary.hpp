#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/json.hpp"

namespace berth {

struct GroupSummary {
  int queued = 0;
  int complete = 0;
  int failed = 0;
  int running = 0;
  int starting = 0;
  int lost = 0;
  int unknown = 0;
  bool operator==(const GroupSummary&) const = default;
};
BOOST_DESCRIBE_STRUCT(GroupSummary, (), (queued, complete, failed, running, starting, lost, unknown))

struct ChildrenSummary {
  int64_t pending = 0;
  int64_t running = 0;
  int64_t dead = 0;
  int64_t queued = 0;  // Those of the pending ones that max_running holds back.
  bool operator==(const ChildrenSummary&) const = default;
};
BOOST_DESCRIBE_STRUCT(ChildrenSummary, (), (pending, running, dead, queued))
BERTH_FIELD(ChildrenSummary, queued, .omit_empty = true)

// Counts of a job's allocations. Those of ended ones outlast their records.
struct JobSummary {
  std::string job_id;
  std::string namespace_;
  std::map<std::string, GroupSummary> summary;
  ChildrenSummary children;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  bool operator==(const JobSummary&) const = default;
};
BOOST_DESCRIBE_STRUCT(JobSummary, (), (job_id, namespace_, summary, children, create_index, modify_index))
BERTH_DECLARE_JSON(JobSummary);

// A row of GET /v1/jobs.
struct JobStub {
  std::string id;
  std::string parent_id;
  std::string name;
  std::string namespace_;
  StringList datacenters;
  std::string node_pool;
  std::string type;
  int priority = 0;
  bool periodic = false;
  bool parameterized_job = false;
  bool stop = false;
  std::string status;
  std::string status_description;
  Ref<JobSummary> job_summary;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  uint64_t job_modify_index = 0;
  int64_t submit_time = 0;
  StringMap meta;
};
BOOST_DESCRIBE_STRUCT(JobStub, (),
                      (id, parent_id, name, namespace_, datacenters, node_pool, type, priority, periodic,
                       parameterized_job, stop, status, status_description, job_summary, create_index,
                       modify_index, job_modify_index, submit_time, meta))
BERTH_FIELD(JobStub, meta, .omit_empty = true)
BERTH_DECLARE_JSON(JobStub);

}  // namespace berth
