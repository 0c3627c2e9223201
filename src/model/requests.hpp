#pragma once

#include <cstdint>
#include <string>

#include "base/json.hpp"
#include "model/job.hpp"
#include "model/node.hpp"

// Bodies of API requests and replies that both the routes and the command line use.
namespace berth {

// A job as its author wrote it, kept beside each version.
struct JobSubmission {
  std::string source;
  std::string format;  // "hcl2" or "json".
  StringMap variable_flags;
  std::string variables;
};
BOOST_DESCRIBE_STRUCT(JobSubmission, (), (source, format, variable_flags, variables))

struct JobRegisterRequest {
  std::optional<Job> job;
  std::optional<JobSubmission> submission;
  bool enforce_index = false;
  uint64_t job_modify_index = 0;
  bool preserve_counts = false;
  bool preserve_resources = false;
  int eval_priority = 0;
};
BOOST_DESCRIBE_STRUCT(JobRegisterRequest, (),
                      (job, submission, enforce_index, job_modify_index, preserve_counts, preserve_resources,
                       eval_priority))

// The reply to registering, stopping or evaluating a job.
struct JobWriteReply {
  std::string eval_id;
  uint64_t eval_create_index = 0;
  uint64_t job_modify_index = 0;
  std::string warnings;
  uint64_t index = 0;
};
BOOST_DESCRIBE_STRUCT(JobWriteReply, (), (eval_id, eval_create_index, job_modify_index, warnings, index))

struct JobValidateReply {
  bool driver_config_validated = true;
  StringList validation_errors;
  std::string error;
  std::string warnings;
};
BOOST_DESCRIBE_STRUCT(JobValidateReply, (), (driver_config_validated, validation_errors, error, warnings))

struct AllocStopReply {
  std::string eval_id;
  uint64_t index = 0;
};
BOOST_DESCRIBE_STRUCT(AllocStopReply, (), (eval_id, index))

struct AllocRestartRequest {
  std::string task_name;
  bool all_tasks = false;
};
BOOST_DESCRIBE_STRUCT(AllocRestartRequest, (), (task_name, all_tasks))

struct AllocSignalRequest {
  std::string task;
  std::string signal;
};
BOOST_DESCRIBE_STRUCT(AllocSignalRequest, (), (task, signal))

struct EligibilityRequest {
  std::optional<Eligibility> eligibility;
};
BOOST_DESCRIBE_STRUCT(EligibilityRequest, (), (eligibility))

struct NodeWriteReply {
  StringList eval_ids;
  uint64_t eval_create_index = 0;
  uint64_t node_modify_index = 0;
  uint64_t index = 0;
};
BOOST_DESCRIBE_STRUCT(NodeWriteReply, (), (eval_ids, eval_create_index, node_modify_index, index))

struct SearchRequest {
  std::string prefix;
  std::string context;  // "all", "jobs", "allocs", "nodes", "evals", "deployment" or "namespaces".
};
BOOST_DESCRIBE_STRUCT(SearchRequest, (), (prefix, context))

struct SearchReply {
  Map<StringList> matches;  // IDs, by context.
  Map<bool> truncations;
};
BOOST_DESCRIBE_STRUCT(SearchReply, (), (matches, truncations))

struct FileInfo {
  std::string name;
  bool is_dir = false;
  int64_t size = 0;
  std::string file_mode;  // As ls prints it.
  Timestamp mod_time;
  std::string content_type;
};
BOOST_DESCRIBE_STRUCT(FileInfo, (), (name, is_dir, size, file_mode, mod_time, content_type))

// One piece of a followed file or log. An empty frame is a heartbeat.
struct StreamFrame {
  int64_t offset = 0;
  Bytes data;
  std::string file;
  std::string file_event;
};
BOOST_DESCRIBE_STRUCT(StreamFrame, (), (offset, data, file, file_event))
BERTH_FIELD(StreamFrame, offset, .omit_empty = true)
BERTH_FIELD(StreamFrame, data, .omit_empty = true)
BERTH_FIELD(StreamFrame, file, .omit_empty = true)
BERTH_FIELD(StreamFrame, file_event, .omit_empty = true)

}  // namespace berth
