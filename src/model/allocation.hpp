#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/json.hpp"
#include "model/allocated_resources.hpp"
#include "model/job.hpp"
#include "model/placement_metrics.hpp"
#include "model/service_instance.hpp"
#include "model/task_state.hpp"

namespace berth {

enum class DesiredStatus { run, stop, evict };
BOOST_DESCRIBE_ENUM(DesiredStatus, run, stop, evict)

enum class ClientStatus { pending, running, complete, failed, lost, unknown };
BOOST_DESCRIBE_ENUM(ClientStatus, pending, running, complete, failed, lost, unknown)

// What an operator or a controller has asked the scheduler to do with an allocation.
struct DesiredTransition {
  std::optional<bool> migrate;           // Stop it and place a replacement.
  std::optional<bool> reschedule;        // Its deployment allows it to be replaced now that it has failed.
  std::optional<bool> force_reschedule;  // Replace it although its policy is used up.
  std::optional<bool> no_shutdown_delay;
  std::optional<bool> migrate_disable_placement;  // With `migrate`: stop it, and place no replacement.
  std::optional<bool> surge;                      // Place a replacement, and stop it once that is healthy.
  bool operator==(const DesiredTransition&) const = default;
};
BOOST_DESCRIBE_STRUCT(DesiredTransition, (),
                      (migrate, reschedule, force_reschedule, no_shutdown_delay, migrate_disable_placement,
                       surge))
BERTH_FIELD(DesiredTransition, surge, .omit_empty = true)

// What a replacement must have before the allocation that it replaces is stopped.
enum class TakeoverCue {
  images,  // It pulls them, and starts nothing until it has taken over.
  health,
};
BOOST_DESCRIBE_ENUM(TakeoverCue, images, health)

// Marks a replacement whose predecessor still serves. It stays on one that ends without taking over.
struct Takeover {
  std::string from;  // The predecessor's ID.
  TakeoverCue awaits = TakeoverCue::images;
  bool has_images = false;
};
BOOST_DESCRIBE_STRUCT(Takeover, (), (from, awaits, has_images))

struct AllocDeploymentStatus {
  std::optional<bool> healthy;
  Timestamp timestamp;
  bool canary = false;
  uint64_t modify_index = 0;
  bool operator==(const AllocDeploymentStatus&) const = default;
};
BOOST_DESCRIBE_STRUCT(AllocDeploymentStatus, (), (healthy, timestamp, canary, modify_index))

struct RescheduleEvent {
  Timestamp reschedule_time;
  std::string prev_alloc_id;
  std::string prev_node_id;
  Duration delay{};
  bool operator==(const RescheduleEvent&) const = default;
};
BOOST_DESCRIBE_STRUCT(RescheduleEvent, (), (reschedule_time, prev_alloc_id, prev_node_id, delay))
BERTH_FIELD(RescheduleEvent, reschedule_time, .unix_nanos = true)

struct RescheduleTracker {
  List<RescheduleEvent> events;
  std::string last_reschedule;
  bool operator==(const RescheduleTracker&) const = default;
};
BOOST_DESCRIBE_STRUCT(RescheduleTracker, (), (events, last_reschedule))

// One instance of a task group on one node.
struct Allocation {
  std::string id;
  std::string namespace_;
  std::string eval_id;
  std::string name;  // job.group[index]
  std::string node_id;
  std::string node_name;
  std::string job_id;
  std::string task_group;
  // The version that it runs, shared with its siblings. On disk and between agents only that job's
  // job_modify_index stands here, and whoever reads the allocation links it up again.
  Ref<Job> job;
  uint64_t job_spec_index = 0;
  Ref<AllocatedResources> allocated_resources;
  Ref<PlacementMetrics> metrics;

  DesiredStatus desired_status = DesiredStatus::run;
  std::string desired_description;
  DesiredTransition desired_transition;

  ClientStatus client_status = ClientStatus::pending;
  std::string client_description;
  Ref<TaskStates> task_states;             // Null until the client first reports.
  Ref<AllocNetworkStatus> network_status;  // Null on the host's network.
  Ref<ServiceInstances> services;  // The built-in ones, as its client last reported them. May be null.

  std::string deployment_id;
  std::optional<AllocDeploymentStatus> deployment_status;

  std::string previous_allocation;
  std::string next_allocation;
  Ref<Takeover> takeover;
  std::string followup_eval_id;
  Ref<RescheduleTracker> reschedule_tracker;

  StringList preempted_allocations;
  std::string preempted_by_allocation;
  // Those that were leaving its node when it was given their room. It starts once they have ended.
  StringList awaited_allocations;
  // When its node was found silent, if its group's `disconnect` block applies. Until that is settled.
  std::optional<Timestamp> disconnected_at;

  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  uint64_t alloc_modify_index = 0;  // Of the last change by the server: what its client must hear of.
  Timestamp create_time;
  Timestamp modify_time;
};
BOOST_DESCRIBE_STRUCT(Allocation, (),
                      (id, namespace_, eval_id, name, node_id, node_name, job_id, task_group, job,
                       job_spec_index, allocated_resources, metrics, desired_status, desired_description,
                       desired_transition, client_status, client_description, task_states, network_status,
                       services, deployment_id, deployment_status, previous_allocation, next_allocation,
                       takeover, followup_eval_id, reschedule_tracker, preempted_allocations,
                       preempted_by_allocation, awaited_allocations, disconnected_at, create_index,
                       modify_index, alloc_modify_index, create_time, modify_time))
BERTH_FIELD(Allocation, job, .api_only = true)
BERTH_FIELD(Allocation, job_spec_index, .internal = true)
BERTH_FIELD(Allocation, awaited_allocations, .internal = true)
BERTH_FIELD(Allocation, disconnected_at, .internal = true)
BERTH_FIELD(Allocation, services, .internal = true)
BERTH_FIELD(Allocation, takeover, .omit_empty = true)
BERTH_FIELD(Allocation, create_time, .unix_nanos = true)
BERTH_FIELD(Allocation, modify_time, .unix_nanos = true)
BERTH_DECLARE_JSON(Allocation);

// Sets both `job` and `job_spec_index`.
void link_job(Allocation& alloc, Ref<Job> job);

// Its group in the version that it runs.
const TaskGroup& group_of(const Allocation& alloc);

// Nothing of it runs any more, as far as the server will ever know: complete, failed or lost.
bool has_ended(ClientStatus status);
inline bool has_ended(const Allocation& alloc) {
  return has_ended(alloc.client_status);
}

// It has ended or has been told to.
inline bool is_terminal(const Allocation& alloc) {
  return alloc.desired_status != DesiredStatus::run || has_ended(alloc);
}

inline bool is_canary(const Allocation& alloc) {
  return alloc.deployment_status && alloc.deployment_status->canary;
}

inline bool awaits(const Allocation& alloc, TakeoverCue cue) {
  return alloc.takeover && alloc.takeover->awaits == cue;
}

// Its verdict in its deployment, if there is one yet.
inline std::optional<bool> health_of(const Allocation& alloc) {
  return alloc.deployment_status ? alloc.deployment_status->healthy : std::nullopt;
}

std::string allocation_name(std::string_view job_id, std::string_view group, int index);
int index_of(const Allocation& alloc);

// A row of GET /v1/allocations.
struct AllocationStub {
  std::string id;
  std::string eval_id;
  std::string name;
  std::string namespace_;
  std::string node_id;
  std::string node_name;
  std::string job_id;
  std::string job_type;
  uint64_t job_version = 0;
  std::string task_group;
  Ref<AllocatedResources> allocated_resources;
  DesiredStatus desired_status = DesiredStatus::run;
  std::string desired_description;
  DesiredTransition desired_transition;
  ClientStatus client_status = ClientStatus::pending;
  std::string client_description;
  Ref<TaskStates> task_states;
  std::optional<AllocDeploymentStatus> deployment_status;
  std::string followup_eval_id;
  std::string next_allocation;
  Ref<RescheduleTracker> reschedule_tracker;
  StringList preempted_allocations;
  std::string preempted_by_allocation;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  Timestamp create_time;
  Timestamp modify_time;
};
BOOST_DESCRIBE_STRUCT(AllocationStub, (),
                      (id, eval_id, name, namespace_, node_id, node_name, job_id, job_type, job_version,
                       task_group, allocated_resources, desired_status, desired_description,
                       desired_transition, client_status, client_description, task_states, deployment_status,
                       followup_eval_id, next_allocation, reschedule_tracker, preempted_allocations,
                       preempted_by_allocation, create_index, modify_index, create_time, modify_time))
BERTH_FIELD(AllocationStub, allocated_resources, .omit_empty = true)
BERTH_FIELD(AllocationStub, create_time, .unix_nanos = true)
BERTH_FIELD(AllocationStub, modify_time, .unix_nanos = true)
BERTH_DECLARE_JSON(AllocationStub);

}  // namespace berth
