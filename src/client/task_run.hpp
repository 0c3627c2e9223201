#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "client/journal.hpp"
#include "client/surroundings.hpp"
#include "drivers/driver.hpp"
#include "model/allocation.hpp"
#include "runtime/lifetime.hpp"

namespace berth::client {

struct Preparation;
class TaskSupplies;

// Takes one run of a task through the hooks to its driver. It decides nothing and stores nothing.
// Callbacks never run inside one of its methods, and may destroy it.
class TaskRun {
 public:
  struct Callbacks {
    drivers::RunCallbacks driver;
    std::function<void(Error, TaskEvent)> setup_failed;  // In place of the others.
  };

  TaskRun(Surroundings surroundings, std::string run_id, Callbacks callbacks);

  // One or the other, once.
  void launch(Ref<Allocation> alloc, const Task& task, const Journal& journal, TaskSupplies* supplies);
  void adopt(const Task& task);

  // For a run of this boot that was adopted. A launch does it by itself.
  void open_task_api(const std::string& alloc_id, const std::string& task);

  // If it is still being set up, it ends as never launched once the present hook has stopped.
  void cancel();
  // Only the first call counts.
  void stop(int signal_number, Duration timeout);
  void kill();
  void signal(int number);
  // For a task that has reserved no cores. Empty leaves it where it is.
  void share_cores(const std::vector<int>& cores);

  // For a run that has started. It asks until it is answered. Only the first call counts.
  void locate(std::function<void(drivers::OwnNetwork)> done);

  // Null until the driver has it.
  drivers::Run* driver_run() const { return run_.get(); }

 private:
  Journal while_alive(const Journal& journal) const;
  drivers::RunCallbacks take_driver_callbacks();
  void run_hook(size_t index);
  void after_hook(size_t index, const Status& status);
  void ask_for_location();

  Surroundings surroundings_;
  std::string run_id_;
  Callbacks callbacks_;
  std::shared_ptr<Preparation> preparation_;
  std::unique_ptr<drivers::Run> run_;
  std::vector<int> shared_cores_;  // What the driver has been told, or is to be told at the start.
  std::function<void(drivers::OwnNetwork)> located_;
  Subscription locate_again_;
  Subscription task_api_;
  bool has_started_ = false;
  bool cancelled_ = false;
  bool stopped_ = false;
  Lifetime lifetime_;
};

}  // namespace berth::client
