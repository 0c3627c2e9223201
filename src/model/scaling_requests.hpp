#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/scaling_history.hpp"

// The bodies of /v1/job/ID/scale and /v1/scaling/policies.
namespace berth {

struct ScalingRequest {
  std::optional<int64_t> count;  // Without one, only an event is recorded.
  StringMap target;              // Names the "Group".
  std::string message;
  bool error = false;
  RawJson meta;
  uint64_t job_modify_index = 0;  // Unless 0, the job must still be at this one.
};
BOOST_DESCRIBE_STRUCT(ScalingRequest, (), (count, target, message, error, meta, job_modify_index))

struct GroupScaleStatus {
  int desired = 0;
  int placed = 0;
  int running = 0;
  int healthy = 0;
  int unhealthy = 0;
  List<ScalingEvent> events;
};
BOOST_DESCRIBE_STRUCT(GroupScaleStatus, (), (desired, placed, running, healthy, unhealthy, events))

struct JobScaleStatus {
  std::string job_id;
  std::string namespace_;
  uint64_t job_create_index = 0;
  uint64_t job_modify_index = 0;
  bool job_stopped = false;
  Map<GroupScaleStatus> task_groups;
};
BOOST_DESCRIBE_STRUCT(JobScaleStatus, (),
                      (job_id, namespace_, job_create_index, job_modify_index, job_stopped, task_groups))

struct ScalingPolicyStub {
  std::string id;
  bool enabled = false;
  std::string type;
  StringMap target;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
};
BOOST_DESCRIBE_STRUCT(ScalingPolicyStub, (), (id, enabled, type, target, create_index, modify_index))

}  // namespace berth
