#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/scheduler.hpp"

namespace berth::scheduler {

// 4000 MHz on four cores, 4000 MB of memory, 10000 MB of disk, one address, and raw_exec.
Node make_node(const std::string& name);

// 100 MHz and 100 MB.
Task make_task(const std::string& name);

// The job "web", with the group "app" of one task.
Job make_job(int count, const std::string& type = "service");

inline TaskGroup& app(Job& job) {
  return job.task_groups.front();
}

inline Resources& resources(Job& job) {
  return *app(job).tasks.front().resources;
}

// The job with a change that needs its tasks to be replaced.
Job with_new_release(Job job);

inline constexpr std::initializer_list<const char*> no_nodes;

// Plays the server and the clients around the scheduler.
//
// Allocations are named by their index, or by their node in system jobs, after "GROUP." if the
// group is not "app".
class World {
 public:
  explicit World(std::initializer_list<const char*> node_names = {"a"}, uint64_t seed = 1);

  void add(Node node);
  void change_node(const std::string& name, const std::function<void(Node&)>& change);
  void take_down(const std::string& name);

  // Stores a new version, and makes this the job that other calls mean.
  void submit(Job job);
  void turn_to(const std::string& job_id) { job_id_ = job_id; }
  void purge();

  // Commits a plan and sums it up, as in "lose 0, replace 0, place 1 2, queue 1". Empty for no change.
  // The verbs, in their order: lose, miss (unknown), keep (back again), stop, update (in place), postpone,
  // replace, canary, place, queue.
  std::string evaluate();

  std::string run(Job job);

  // Runs the job and takes its deployment, if any, to success.
  void establish(Job job);

  // Clients start what is pending, find it healthy, and end what they were told to stop.
  void let_clients_work();

  void fail(std::string_view name);
  void complete(std::string_view name);
  void change(std::string_view name, const std::function<void(Allocation&)>& change);
  void change(const Allocation& alloc, const std::function<void(Allocation&)>& change);
  void set_deployment_status(DeploymentStatus status);
  void promote();

  // The newest of that name.
  const Allocation& alloc(std::string_view name) const;
  std::vector<Ref<Allocation>> live() const;
  Ref<Job> job() const;
  Ref<Deployment> deployment() const;
  const DeploymentState& rollout() const;

  // How many live allocations each node has, as in "a:2 b:1".
  std::string layout() const;

  const PlacementMetrics& failure() const { return plan.failures.at("app"); }

  store::State state;
  SchedulerConfig config;
  Timestamp now{1'000'000s};
  Plan plan;  // The latest.

 private:
  void commit();

  SeededRandom random_;
  std::string job_id_;
  uint64_t index_ = 0;
};

}  // namespace berth::scheduler
