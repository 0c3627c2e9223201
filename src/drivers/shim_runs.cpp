#include "drivers/shim_runs.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <utility>

#include <sys/socket.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "drivers/process_usage.hpp"
#include "drivers/run_end.hpp"
#include "drivers/run_files.hpp"
#include "drivers/shim_command.hpp"
#include "drivers/shim_launch.hpp"
#include "drivers/strays.hpp"
#include "shim/fields.hpp"

namespace berth::drivers {
namespace {

using shim::Descriptor;
using Processes = std::vector<shim::Process>;

constexpr Duration retry_pause = 1s;
constexpr Duration first_sweep_pause = 2ms;

struct Launched {
  Descriptor connection;
  RunNames names;
};

Result<Launched> plan_and_launch(const RunFiles& files, const std::string& run_id, const Limits& limits,
                                 const ShimRuns::Planner& plan) {
  Result<shim::Spec> spec = plan();
  if (!spec) return spec.error();
  RunNames names{quote(spec->program), "the working directory " + quote(spec->work_dir)};
  Result<Descriptor> connection = launch_shim(files, run_id, *std::move(spec), limits);
  if (!connection) return connection.error();
  return Launched{*std::move(connection), std::move(names)};
}

// Follows one shim. Whichever way the run ends, it passes through sweep() before anyone is told.
class ShimRun final : public Run {
 public:
  ShimRun(std::shared_ptr<const RunFiles> files, std::string id, RunCallbacks callbacks, Executor& executor,
          Poller& poller)
      : files_(std::move(files)),
        id_(std::move(id)),
        callbacks_(std::move(callbacks)),
        executor_(executor),
        poller_(poller) {}

  void launch(const Limits& limits, ShimRuns::Planner plan) {
    is_new_ = true;
    compute(
        executor_,
        [files = files_, id = id_, limits, plan = std::move(plan)] {
          return plan_and_launch(*files, id, limits, plan);
        },
        lifetime_.guard([this](Result<Launched> launched) { on_launched(std::move(launched)); }));
  }

  void reconnect() {
    Result<Descriptor> connection = files_->connect(id_);
    if (!connection) return retry(connection.error(), &ShimRun::reconnect);
    if (*connection) return follow(*std::move(connection));
    next_ = executor_.after(0s, [this] { read_record(); });
  }

  void signal(int number) override {
    send({.verb = std::string(shim::Command::signal_verb), .signal = number});
  }

  void stop(int signal_number, Duration timeout) override {
    send({.verb = std::string(shim::Command::stop_verb),
          .signal = signal_number,
          .timeout_ms = std::chrono::ceil<std::chrono::milliseconds>(timeout).count()});
  }

  std::unique_ptr<CommandRun> exec(Command command, CommandCallbacks callbacks) override {
    return exec_through_shim(connection_, command, std::move(callbacks), executor_, poller_);
  }

  // One move at a time, so that the latest is the last to be written.
  void move_to_cores(std::vector<int> cores) override {
    wanted_cores_ = cores;
    if (std::exchange(is_moving_, true)) return;
    executor_.offload([files = files_, id = id_, cores] { files->host().cgroups->move_to_cores(id, cores); },
                      lifetime_.guard([this, cores] {
                        is_moving_ = false;
                        if (wanted_cores_ != cores) move_to_cores(wanted_cores_);
                      }));
  }

  void measure(std::function<void(Result<Usage>)> done) override {
    const auto work = [files = files_, id = id_, main = main_]() -> Result<Usage> {
      const Usage usage = files->host().cgroups->measure(id);
      return usage.memory ? usage : measure_tree(main);
    };
    compute(executor_, work, lifetime_.guard(std::move(done)));
  }

 private:
  void on_launched(Result<Launched> launched) {
    if (!launched) {
      return conclude({.kind = RunEnd::Kind::failed_to_start,
                       .problem = launched.error().message,
                       .may_heal = launched.error().kind != ErrorKind::invalid});
    }
    names_ = launched->names;
    follow(std::move(launched->connection));
  }

  void retry(const Error& why, void (ShimRun::*step)()) {
    log::warn("driver: {}; trying again", why.message);
    next_ = executor_.after(retry_pause, [this, step] { (this->*step)(); });
  }

  void follow(Descriptor connection) {
    connection_ = std::move(connection);
    flush();
    await_message();
  }

  void send(const shim::Command& command) {
    unsent_.push_back(shim::encode(command));
    flush();
  }

  void flush() {
    while (connection_ && !unsent_.empty()) {
      const std::string& text = unsent_.front();
      if (::send(connection_.get(), text.data(), text.size(), MSG_NOSIGNAL) < 0) {
        resend_ = executor_.after(retry_pause, [this] { flush(); });
        return;
      }
      unsent_.erase(unsent_.begin());
    }
  }

  void await_message() {
    next_ = poller_.when_readable(connection_.get(), [this] { receive(); });
  }

  void receive() {
    std::array<char, shim::record_bytes> buffer{};
    const ssize_t count = recv(connection_.get(), buffer.data(), buffer.size(), 0);
    // A reset is reported once, ahead of what is still queued.
    if (count < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNRESET)) return await_message();
    if (count <= 0) {
      // Only a refused connection proves that the shim is gone.
      hang_up();
      return reconnect();
    }
    const auto record = shim::parse_record({buffer.data(), static_cast<size_t>(count)});
    if (record && record->finished_at != 0) {
      hang_up();
      return settle({.exists = true, .record = record});
    }
    await_message();
    if (record) announce_start(*record);
  }

  void hang_up() {
    next_ = {};
    connection_ = {};
  }

  void read_record() {
    const Result<RunFiles::Stored> stored = files_->read(id_);
    if (!stored) return retry(stored.error(), &ShimRun::read_record);
    settle(*stored);
  }

  void settle(const RunFiles::Stored& stored) {
    RunEnd end = end_of(stored, names_);
    if (is_new_ && !start_announced_ && end.kind == RunEnd::Kind::never_launched) {
      end = {.kind = RunEnd::Kind::failed_to_start,
             .problem = "berth-shim ended before it started the task",
             .may_heal = true};
    }
    if (stored.record && stored.record->boot_id == files_->host().boot_id) {
      strays_ = {{.pid = static_cast<int>(stored.record->pid), .start_ticks = stored.record->start_ticks}};
    }
    conclude(std::move(end));
    if (stored.record) announce_start(*stored.record);
  }

  // May destroy this run.
  void announce_start(const shim::RunRecord& record) {
    if (record.started_at == 0 || std::exchange(start_announced_, true)) return;
    main_ = {.pid = static_cast<int>(record.pid), .start_ticks = record.start_ticks};
    const auto started = std::move(callbacks_.started);
    started(Timestamp(Duration(record.started_at)));
  }

  void conclude(RunEnd end) {
    end_ = std::move(end);
    sweep();
  }

  void sweep() {
    // A shim that recorded the end has seen its whole tree die.
    const bool search = end_.kind == RunEnd::Kind::vanished || end_.kind == RunEnd::Kind::never_launched;
    const auto work = [files = files_, id = id_, known = strays_, search]() -> std::optional<Processes> {
      Processes strays = search ? kill_strays(id, known) : Processes();
      if (files->host().cgroups->destroy(id) && strays.empty()) return std::nullopt;
      return strays;
    };
    compute(executor_, work,
            lifetime_.guard([this](std::optional<Processes> left) { on_swept(std::move(left)); }));
  }

  void on_swept(std::optional<Processes> left) {
    if (!left) {
      const auto ended = std::move(callbacks_.ended);
      return ended(std::move(end_));
    }
    strays_ = *std::move(left);
    next_ = executor_.after(sweep_pause_, [this] { sweep(); });
    if (sweep_pause_ < retry_pause && sweep_pause_ * 2 >= retry_pause) {
      log::warn("driver: processes of run {} do not die on SIGKILL; waiting for them", id_);
    }
    sweep_pause_ = std::min(sweep_pause_ * 2, retry_pause);
  }

  std::shared_ptr<const RunFiles> files_;
  std::string id_;
  RunCallbacks callbacks_;
  Executor& executor_;
  Poller& poller_;

  bool is_new_ = false;
  bool start_announced_ = false;
  bool is_moving_ = false;
  std::vector<int> wanted_cores_;
  shim::Process main_;
  RunNames names_;
  std::vector<std::string> unsent_;
  RunEnd end_;
  Processes strays_;
  Duration sweep_pause_ = first_sweep_pause;

  Descriptor connection_;
  Subscription next_;  // After `connection_`, so that it is destroyed first.
  Subscription resend_;
  Lifetime lifetime_;
};

}  // namespace

Result<ShimRuns> ShimRuns::open(ShimHost host, Executor& executor, Poller& poller) {
  Result<RunFiles> files = RunFiles::open(std::move(host));
  if (!files) return files.error();
  return ShimRuns(share(*std::move(files)), executor, poller);
}

std::unique_ptr<Run> ShimRuns::start(const std::string& run_id, const Limits& limits, Planner plan,
                                     RunCallbacks callbacks) {
  auto run = std::make_unique<ShimRun>(files_, run_id, std::move(callbacks), *executor_, *poller_);
  run->launch(limits, std::move(plan));
  return run;
}

std::unique_ptr<Run> ShimRuns::adopt(const std::string& run_id, RunCallbacks callbacks) {
  auto run = std::make_unique<ShimRun>(files_, run_id, std::move(callbacks), *executor_, *poller_);
  run->reconnect();
  return run;
}

void ShimRuns::forget(const std::string& run_id) {
  executor_->offload([files = files_, run_id] { files->remove(run_id); }, [] {});
}

std::vector<std::string> ShimRuns::known_runs() const {
  return files_->list();
}

}  // namespace berth::drivers
