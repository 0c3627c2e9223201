#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/json.hpp"

namespace berth {

// A change of a group's count, or an autoscaler's note of why it made none.
struct ScalingEvent {
  Timestamp time;
  std::optional<int64_t> count;
  int64_t previous_count = 0;
  std::string message;
  bool error = false;
  RawJson meta;
  std::optional<std::string> eval_id;
  uint64_t create_index = 0;
};
BOOST_DESCRIBE_STRUCT(ScalingEvent, (),
                      (time, count, previous_count, message, error, meta, eval_id, create_index))
BERTH_FIELD(ScalingEvent, time, .unix_nanos = true)

// The latest scaling events of one job.
struct ScalingHistory {
  std::string job_id;
  std::string namespace_;
  Map<List<ScalingEvent>> events;  // By group, newest first.
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
};
BOOST_DESCRIBE_STRUCT(ScalingHistory, (), (job_id, namespace_, events, create_index, modify_index))

}  // namespace berth
