#pragma once

#include <functional>
#include <string>

#include "client/alloc_state.hpp"
#include "client/interpolation.hpp"
#include "client/surroundings.hpp"

namespace berth::client {

// The allocation whose tasks are supplied. Nothing that changes it is called from inside a call that it
// makes.
class SupplyOwner {
 public:
  virtual ~SupplyOwner() = default;
  virtual const Allocation& allocation() const = 0;
  virtual const AllocState& state() const = 0;
  virtual Result<drivers::Run*> run_of(const std::string& task) const = 0;
  // Decides again, on what has changed outside its state.
  virtual void advance() = 0;
  virtual void note(const std::string& task, TaskEvent event) = 0;
  virtual void amend(const std::string& task, const std::function<void(TaskRecord&)>& change) = 0;
  // `then` runs later, once the state is durable or the storage has failed.
  virtual void when_saved(std::function<void()> then) = 0;
};

// What the parts that supply one task share.
struct SupplyContext {
  Surroundings around;
  SupplyOwner& owner;
  Ref<Allocation> alloc;  // As it first was. No update in place changes what a task is supplied with.
  const Task& task;       // Part of `alloc`.

  Executor& executor() const { return around.executor(); }
  TaskFiles& files() const { return *around.dependencies.task_files; }

  const TaskRecord& task_record() const { return owner.state().tasks.at(task.name); }
  const SupplyRecord& record() const { return *task_record().supplies; }
  void amend(const std::function<void(SupplyRecord&)>& change) const;
  void note(TaskEvent event) const { owner.note(task.name, std::move(event)); }

  // Of the allocation and the node as they are now.
  Variables variables(const StringMap& tokens) const;
};

}  // namespace berth::client
