#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "client/alloc_rules.hpp"
#include "client/local_store.hpp"
#include "client/service_keeper.hpp"
#include "client/supply/supply_keeper.hpp"
#include "client/surroundings.hpp"
#include "client/task_rules.hpp"
#include "client/task_run.hpp"

namespace berth::client {

// Carries out the rules for one allocation: decide, save, act, and take in the outcome.
class AllocRunner final : private ServiceKeeper::Owner, private SupplyOwner {
 public:
  // None of these may destroy the runner.
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual Situation situation_of(const AllocRunner& runner) const = 0;
    virtual const std::vector<int>& shared_cores() const = 0;
    virtual void on_durable(const protocol::AllocReport& report) = 0;
    // No process of it is left, and none will start. That may not be durable yet.
    virtual void on_ended() = 0;
  };

  // `alloc` is already in the store. Nothing happens before resume() or advance().
  AllocRunner(Surroundings surroundings, LocalStore& store, Owner& owner, Ref<Allocation> alloc,
              AllocState state);

  // For a state that was loaded from the store: adopts its runs.
  void resume();
  // Call it whenever the situation may have changed.
  void advance() override { proceed_from(*state_); }

  // Takes the server's latest record. Call advance() afterwards.
  void update(Allocation alloc);

  Status signal(const std::string& task, int number, const std::string& signal_name);
  Status restart(const std::string& task, bool all_tasks);
  // `done` runs later, once no run is left that a restart is to end.
  void await_restart(bool no_shutdown_delay, std::function<void()> done);
  // Good until the executor's next turn. Fails unless the task is running.
  Result<drivers::Run*> run_of(const std::string& task) const override;
  // Only for an allocation that is stopping, or the tasks would be restarted.
  void kill_runs();

  // For set-up that comes before any task's. `then` runs later, when the milestone is durable.
  void reach(const std::string& milestone, std::function<void()> then);
  void note_all(const TaskEvent& event) override;
  void note_on_runs(const TaskEvent& event);  // For the tasks that have one.
  void note(const std::string& task, TaskEvent event) override;
  // Counts as a failed start of a task that is not running.
  void fail_set_up(const std::string& task, const Error& error, const TaskEvent& event);

  const Allocation& allocation() const override { return *alloc_; }
  const AllocState& state() const override { return *state_; }
  CheckResults check_results() const { return services_.check_results(); }
  bool has_ended() const { return all_tasks_dead(*state_); }
  bool has_ended_durably() const { return !saved_->tasks.empty() && all_tasks_dead(*saved_); }
  bool is_saved() const { return saved_ == state_; }

 private:
  using Outcome = std::function<TaskRecord(TaskRecord, const TaskMoment&)>;

  const Task& task_named(const std::string& name) const;
  void proceed_from(AllocState state);
  void save();
  void on_saved(Ref<AllocState> state);
  void report();
  void answer_restarts();
  void show_plugins();
  void locate_runs();
  void restart_unhealthy(const std::vector<std::string>& tasks, const TaskEvent& event) override;
  void amend(const std::string& task, const std::function<void(TaskRecord&)>& change) override;
  void when_saved(std::function<void()> then) override;
  StringMap rendered_variables(const std::string& task) const override {
    return supplies_.service_variables(task);
  }
  void answer_saves();
  void act();
  TaskRun& add_run(const std::string& task);
  Journal journal_of(const std::string& task);
  void apply(const std::string& task, const Outcome& outcome);
  void log_change(const std::string& task, const TaskRecord& before, const TaskRecord& after) const;

  Surroundings surroundings_;
  LocalStore& store_;
  Owner& owner_;
  Ref<Allocation> alloc_;
  Ref<AllocState> state_;
  Ref<AllocState> saved_;  // What a crash would go back to.
  bool saving_ = false;
  std::multimap<std::string, std::function<void()>> awaiting_milestones_;
  std::vector<std::function<void()>> awaiting_restart_;
  std::vector<std::pair<uint64_t, std::function<void()>>> awaiting_saves_;  // With the number that is needed.
  uint64_t saves_done_ = 0;
  SupplyKeeper supplies_{surroundings_, *this};
  std::map<std::string, std::unique_ptr<TaskRun>> runs_;  // By task.
  ServiceKeeper services_{surroundings_, *this};
  ServiceInstances reported_services_;
  Subscription timer_;
  Lifetime lifetime_;
};

}  // namespace berth::client
