#include "client/task_run.hpp"

#include <csignal>
#include <utility>

#include "base/log.hpp"
#include "client/hooks.hpp"
#include "client/task_sockets.hpp"

namespace berth::client {

TaskRun::TaskRun(Surroundings surroundings, std::string run_id, Callbacks callbacks)
    : surroundings_(surroundings), run_id_(std::move(run_id)), callbacks_(std::move(callbacks)) {}

void TaskRun::launch(Ref<Allocation> alloc, const Task& task, const Journal& journal,
                     TaskSupplies* supplies) {
  preparation_ = std::make_shared<Preparation>(Preparation{
      .surroundings = surroundings_,
      .alloc = std::move(alloc),
      .task = task,
      .journal = while_alive(journal),
      .supplies = supplies,
      .launch = {.run_id = run_id_, .task = task.name},
  });
  surroundings_.executor().post(lifetime_.guard([this] { run_hook(0); }));
}

Journal TaskRun::while_alive(const Journal& journal) const {
  const auto look_up =
      lifetime_.guard([has_reached = journal.has_reached](const std::string& name, bool& answer) {
        answer = has_reached(name);
      });
  return {
      .note = lifetime_.guard(journal.note),
      .has_reached =
          [look_up = std::function<void(const std::string&, bool&)>(look_up)](const std::string& name) {
            bool answer = false;
            look_up(name, answer);
            return answer;
          },
      .reach = lifetime_.guard(journal.reach),
      .set_network = lifetime_.guard(journal.set_network),
  };
}

void TaskRun::adopt(const Task& task) {
  drivers::Driver* const driver = surroundings_.driver(task.driver);
  if (driver == nullptr) {
    // Its processes may live, so it cannot be called ended.
    log::error("client: task {} was started by the driver {}, which this agent lacks; it is left as it is",
               quote(task.name), quote(task.driver));
    return;
  }
  run_ = driver->adopt(run_id_, take_driver_callbacks());
}

// Few tasks use it, so none is kept from running for want of it.
void TaskRun::open_task_api(const std::string& alloc_id, const std::string& task) {
  const Dependencies& dependencies = surroundings_.dependencies;
  if (dependencies.task_sockets == nullptr) return;
  Result<Subscription> socket =
      dependencies.task_sockets->open(dependencies.directories.root_of(alloc_id), task);
  if (!socket) {
    return log::warn("client: task {} of allocation {} has no task API: {}", quote(task), short_id(alloc_id),
                     socket.error().message);
  }
  task_api_ = *std::move(socket);
}

drivers::RunCallbacks TaskRun::take_driver_callbacks() {
  drivers::RunCallbacks callbacks = std::move(callbacks_.driver);
  callbacks.started = [this, started = std::move(callbacks.started)](Timestamp time) {
    has_started_ = true;
    started(time);
  };
  return callbacks;
}

void TaskRun::cancel() {
  if (std::exchange(cancelled_, true)) return;
  surroundings_.executor().post(lifetime_.guard([this] {
    if (preparation_ && preparation_->interrupt) std::exchange(preparation_->interrupt, nullptr)();
  }));
}

void TaskRun::stop(int signal_number, Duration timeout) {
  cancel();
  if (run_ && !std::exchange(stopped_, true)) run_->stop(signal_number, timeout);
}

void TaskRun::kill() {
  cancel();
  if (run_) run_->stop(SIGKILL, 0s);
}

void TaskRun::signal(int number) {
  if (run_) run_->signal(number);
}

void TaskRun::share_cores(const std::vector<int>& cores) {
  if (cores.empty() || cores == shared_cores_ || (run_ && !has_started_)) return;
  shared_cores_ = cores;
  if (run_) run_->move_to_cores(cores);
}

void TaskRun::locate(std::function<void(drivers::OwnNetwork)> done) {
  if (located_ || !run_) return;
  located_ = std::move(done);
  ask_for_location();
}

void TaskRun::ask_for_location() {
  constexpr Duration retry_pause = 1s;
  run_->locate([this, retry_pause, located = located_](const Result<drivers::OwnNetwork>& network) {
    if (network) return located(*network);
    log::debug("client: cannot tell where run {} is reached: {}", run_id_, network.error().message);
    locate_again_ = surroundings_.executor().after(retry_pause, [this] { ask_for_location(); });
  });
}

void TaskRun::run_hook(size_t index) {
  if (cancelled_) {
    const auto ended = std::move(callbacks_.driver.ended);
    return ended({.kind = drivers::RunEnd::Kind::never_launched});
  }
  const std::shared_ptr<Preparation> preparation = preparation_;
  if (index < start_hooks().size()) {
    return start_hooks()[index](
        preparation, lifetime_.guard([this, index](const Status& status) { after_hook(index, status); }));
  }
  preparation_.reset();
  open_task_api(preparation->alloc->id, preparation->task.name);
  drivers::Driver* const driver = surroundings_.driver(preparation->task.driver);
  preparation->launch.limits.shared_cores = shared_cores_;
  run_ = driver->start(std::move(preparation->launch), take_driver_callbacks());
}

void TaskRun::after_hook(size_t index, const Status& status) {
  preparation_->interrupt = nullptr;
  const auto failure_event = std::exchange(preparation_->failure_event, events::setup_failure);
  if (status || cancelled_) return run_hook(index + 1);
  const auto setup_failed = std::move(callbacks_.setup_failed);
  setup_failed(status.error(), failure_event(status.error()));
}

}  // namespace berth::client
