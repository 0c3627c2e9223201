#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "client/check_status.hpp"
#include "client/lease/standing.hpp"
#include "client/supply/record.hpp"
#include "drivers/own_network.hpp"
#include "model/allocation.hpp"

// What a client stores of an allocation beside the server's own record. Each field is an intent or an
// outcome, so that the rules lead from it to the same actions after a crash as before.
namespace berth::client {

enum class TaskStep : uint8_t {
  waiting,   // For its turn, or for a restart delay.
  starting,  // It has a run, which may or may not have been launched.
  running,
  dead,
};
BOOST_DESCRIBE_ENUM(TaskStep, waiting, starting, running, dead)

// Why a task's run is to be ended.
enum class Halt : uint8_t {
  none,
  restart,
  stop,
  unhealthy,  // Its end is a failure, whatever its exit code.
};
BOOST_DESCRIBE_ENUM(Halt, none, restart, stop, unhealthy)

struct TaskRecord {
  TaskStep step = TaskStep::waiting;
  TaskState shown;

  std::string run_id;  // Set while it is starting or running.
  std::string run_boot_id;
  bool run_is_watched = false;                     // Its shim keeps the node's lease.
  std::optional<drivers::OwnNetwork> own_network;  // Of this run, once a service has needed it.

  // Its place in the lifecycle order. Both are cleared when that order begins again.
  bool admitted = false;
  bool has_started = false;

  Timestamp start_after;
  int attempts = 0;  // Failures since `interval_start`.
  Timestamp interval_start;

  Halt halt = Halt::none;
  Timestamp halt_since;
  bool withdrawing = false;  // The shutdown delay waits for services to leave Consul.
  bool signal_due = false;   // The shutdown delay is over.

  std::optional<SupplyRecord> supplies;

  bool operator==(const TaskRecord&) const = default;
};
BOOST_DESCRIBE_STRUCT(TaskRecord, (),
                      (step, shown, run_id, run_boot_id, run_is_watched, own_network, admitted, has_started,
                       start_after, attempts, interval_start, halt, halt_since, withdrawing, signal_due,
                       supplies))

enum class StopCause : uint8_t {
  none,
  ordered,
  task_failed,
  leader_dead,
  main_tasks_dead,
  state_lost,
  cut_off
};
BOOST_DESCRIBE_ENUM(StopCause, none, ordered, task_failed, leader_dead, main_tasks_dead, state_lost, cut_off)

struct HealthWatch {
  std::string deployment_id;
  Timestamp since;
  std::optional<bool> healthy;
  bool operator==(const HealthWatch&) const = default;
};
BOOST_DESCRIBE_STRUCT(HealthWatch, (), (deployment_id, since, healthy))

// How a check or a registration stands. It changes only with the status, so steady results cost no write.
struct Finding {
  CheckStatus status = CheckStatus::pending;
  Timestamp since;  // When it last became, or ceased to be, good enough for a deployment.
  std::string output;
  bool operator==(const Finding&) const = default;
};
BOOST_DESCRIBE_STRUCT(Finding, (), (status, since, output))

struct AllocState {
  std::map<std::string, TaskRecord, std::less<>> tasks;  // One for each task of the group.
  std::string boot_id;                                   // The boot in which its tasks may start.
  bool has_begun = false;                                // A task has been given a run.
  StopCause stop_cause = StopCause::none;
  Timestamp stopping_since;
  bool withdrawing = false;  // The group's shutdown delay waits for services to leave Consul.
  HealthWatch health;
  std::vector<std::string> milestones;  // Set-up that is not to be repeated.
  std::optional<AllocNetworkStatus> network;
  std::map<std::string, Finding, std::less<>> findings;  // By the key of a service on offer, or of its check.
  bool operator==(const AllocState&) const = default;
};
BOOST_DESCRIBE_STRUCT(AllocState, (),
                      (tasks, boot_id, has_begun, stop_cause, stopping_since, withdrawing, health, milestones,
                       network, findings))

// What the rules need to know of the moment.
struct Situation {
  Timestamp now;
  std::string boot_id;
  Duration max_kill_timeout{};
  bool confirmed = false;      // A server has listed the allocation since the agent started.
  bool held_back = false;      // Processes that must be gone first still live.
  bool abandoned = false;      // The server has forgotten it, or the agent takes its tasks down with it.
  bool lacks_volumes = false;  // A CSI volume of its group is not mounted.
  bool is_fenced = false;      // One has been taken from this node.
  std::optional<TaskEvent> hindrance;   // Tells the tasks why they are held back.
  std::set<std::string> in_registry;    // The keys of its services that Consul may hold.
  bool has_stale_findings = false;      // A check has given no result since the agent started.
  std::optional<Timestamp> cut_off_at;  // When it must stop, unless a server answers before.
  bool is_watched = false;              // Its shims are told of the node's lease.
  LeaseStanding lease = LeaseStanding::held;
};

AllocState initial_state(const Allocation& alloc, const Situation& situation);

inline bool has_run(const TaskRecord& task) {
  return task.step == TaskStep::starting || task.step == TaskStep::running;
}

bool all_tasks_dead(const AllocState& state);

// Whether `state` has a sound record for each of the allocation's tasks, and no other.
bool fits(const AllocState& state, const Allocation& alloc);

// Marks a task that has no process as dead.
void finish_task(TaskRecord& task, Timestamp now);

enum class Stage : uint8_t { prestart, main, poststart, poststop };
Stage stage_of(const Task& task);
bool is_sidecar(const Task& task);

}  // namespace berth::client
