#pragma once

#include <cstdint>
#include <string>

#include "base/json.hpp"
#include "model/job.hpp"

namespace berth {

inline constexpr size_t max_payload_bytes = size_t{16} << 10;
inline constexpr size_t max_dispatch_meta_bytes = size_t{256} << 10;  // Keys and values together.
inline constexpr size_t max_id_prefix_bytes = 256;
inline constexpr size_t max_idempotency_token_bytes = 1024;

// The StatusDescription of a child that its parent's cap holds back.
inline constexpr std::string_view waits_for_its_turn = "waits for its turn under its parent's max_running";

// How many of the parent's children may run at once. 0 for any number.
int max_running_of(const Job& parent);

struct DispatchRequest {
  std::string job_id;  // May be empty, since the path names the job.
  Bytes payload;
  StringMap meta;
  std::string id_prefix_template;
  int priority = 0;  // 0 for the parent's.
};
BOOST_DESCRIBE_STRUCT(DispatchRequest, (), (job_id, payload, meta, id_prefix_template, priority))

// Also the reply to a forced launch.
struct DispatchReply {
  std::string dispatched_job_id;
  std::string eval_id;  // Empty if the child was there already, or is itself periodic.
  uint64_t eval_create_index = 0;
  uint64_t job_create_index = 0;
  uint64_t index = 0;
};
BOOST_DESCRIBE_STRUCT(DispatchReply, (),
                      (dispatched_job_id, eval_id, eval_create_index, job_create_index, index))

// Whether the request gives what the `parameterized` block asks for, and no more.
Status check_dispatch(const ParameterizedJobConfig& parameters, const DispatchRequest& request);

// Where a `dispatch_payload` file lies, from the task's directory. An error if that is not inside it.
Result<std::string> payload_path(std::string_view file);

}  // namespace berth
