#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/fields.hpp"
#include "base/json.hpp"
#include "base/values.hpp"
#include "model/constraint.hpp"
#include "model/launch.hpp"
#include "model/policies.hpp"
#include "model/task_group.hpp"

namespace berth {

struct JobUiLink {
  std::string label;
  std::string url;
  bool operator==(const JobUiLink&) const = default;
};
BOOST_DESCRIBE_STRUCT(JobUiLink, (), (label, url))

struct JobUiConfig {
  std::string description;
  List<JobUiLink> links;
  bool operator==(const JobUiConfig&) const = default;
};
BOOST_DESCRIBE_STRUCT(JobUiConfig, (), (description, links))

struct JobVersionTag {
  std::string name;
  std::string description;
  int64_t tagged_time = 0;
  bool operator==(const JobVersionTag&) const = default;
};
BOOST_DESCRIBE_STRUCT(JobVersionTag, (), (name, description, tagged_time))

// What a user may leave out is optional. apply_defaults() says which are set in a stored job.
// There is no field for a Consul or Vault token, so one that an old client sends is never kept.
struct Job {
  std::optional<std::string> region;
  std::optional<std::string> namespace_;
  std::optional<std::string> id;
  std::optional<std::string> name;
  std::optional<std::string> type;
  std::optional<int> priority;
  std::optional<bool> all_at_once;
  StringList datacenters;
  std::optional<std::string> node_pool;
  List<Constraint> constraints;
  List<Affinity> affinities;
  List<TaskGroup> task_groups;
  std::optional<UpdateStrategy> update;
  std::optional<Multiregion> multiregion;
  List<Spread> spreads;
  std::optional<PeriodicConfig> periodic;
  std::optional<ParameterizedJobConfig> parameterized_job;
  std::optional<ReschedulePolicy> reschedule;
  std::optional<MigrateStrategy> migrate;
  StringMap meta;
  std::optional<JobUiConfig> ui;
  List<JobDependency> depends_on;

  // Not written in job files.
  std::optional<bool> stop;
  std::optional<std::string> parent_id;
  bool dispatched = false;
  std::optional<std::string> dispatch_idempotency_token;
  Bytes payload;
  std::optional<std::string> consul_namespace;
  std::optional<std::string> vault_namespace;

  // Set by the server.
  std::optional<std::string> nomad_token_id;  // The accessor of the submitter's token and never its secret.
  std::optional<std::string> status;
  std::optional<std::string> status_description;
  std::optional<bool> stable;
  std::optional<uint64_t> version;
  std::optional<int64_t> submit_time;  // Nanoseconds since 1970.
  std::optional<uint64_t> create_index;
  std::optional<uint64_t> modify_index;
  std::optional<uint64_t> job_modify_index;
  std::optional<JobVersionTag> version_tag;
  bool operator==(const Job&) const = default;
};
BOOST_DESCRIBE_STRUCT(Job, (),
                      (region, namespace_, id, name, type, priority, all_at_once, datacenters, node_pool,
                       constraints, affinities, task_groups, update, multiregion, spreads, periodic,
                       parameterized_job, reschedule, migrate, meta, ui, depends_on, stop, parent_id,
                       dispatched, dispatch_idempotency_token, payload, consul_namespace, vault_namespace,
                       nomad_token_id, status, status_description, stable, version, submit_time, create_index,
                       modify_index, job_modify_index, version_tag))
BERTH_FIELD(Job, depends_on, .omit_empty = true)
BERTH_DECLARE_JSON(Job);

enum class JobKind { service, batch, system, sysbatch };
BOOST_DESCRIBE_ENUM(JobKind, service, batch, system, sysbatch)

// A missing or unknown type counts as a service.
JobKind kind_of(const Job& job);

// Whether the job runs on every eligible node: system or sysbatch.
bool runs_on_every_node(const Job& job);

// Whether its tasks are meant to finish: batch or sysbatch.
bool runs_to_completion(const Job& job);

// Null if there is none.
const TaskGroup* find_group(const Job& job, std::string_view name);
const Task* find_task(const TaskGroup& group, std::string_view name);

bool is_stopped(const Job& job);

// A periodic or parameterized parent, which launches other jobs and runs nothing itself.
bool is_template(const Job& job);

// Whether a periodic or parameterized job launched it.
bool is_child(const Job& job);

// Whether the two differ only in what the server sets. `stop` is part of the spec.
bool same_spec(const Job& left, const Job& right);

}  // namespace berth
