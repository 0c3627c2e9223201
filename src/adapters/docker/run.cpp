#include "docker/run.hpp"

#include <string_view>
#include <utility>
#include <vector>

#include "base/log.hpp"
#include "base/text.hpp"
#include "docker/command.hpp"
#include "docker/own_network.hpp"
#include "docker/preparation.hpp"
#include "docker/usage.hpp"
#include "drivers/task_spec.hpp"

namespace berth::docker {
namespace {

using drivers::RunEnd;

constexpr Duration retry_pause = 1s;

shim::Spec shim_spec(const Context& context, const Preparation& prepared, const RunNote& note) {
  const drivers::Launch& launch = prepared.launch();
  shim::Spec spec;
  spec.container_id = note.container_id;
  spec.container_tty = prepared.spec().request.tty ? 1 : 0;
  spec.engine_socket = context.engine_socket;
  spec.alloc_root = launch.alloc_root;
  spec.task = launch.task;
  spec.max_log_files = prepared.spec().collects_logs && !launch.logs.disabled ? launch.logs.max_files : 0;
  spec.max_log_bytes = launch.logs.max_file_bytes;
  drivers::set_leash(spec, launch.leash);
  return spec;
}

Request cores_update(const std::string& container_id, const std::vector<int>& cores, bool is_podman) {
  std::vector<std::string> numbers;
  numbers.reserve(cores.size());
  for (const int core : cores) {
    numbers.push_back(std::to_string(core));
  }
  const std::string target = container_target(container_id, "/update");
  // Before version 5, Podman has this call only in its own API.
  if (is_podman) {
    return {"POST", "/libpod" + target, {}, fmt::format(R"({{"cpu":{{"cpus":"{}"}}}})", join(numbers, ","))};
  }
  return {"POST", target, {}, fmt::format(R"({{"CpusetCpus":"{}"}})", join(numbers, ","))};
}

// The agent prepares the container. From its start to its end it is the shim's, which is followed here.
class ContainerRun final : public drivers::Run {
 public:
  ContainerRun(Context& context, std::string id, drivers::RunCallbacks callbacks)
      : context_(context),
        id_(std::move(id)),
        note_(context.runs.at(id_)),
        callbacks_(std::move(callbacks)) {}

  void start(drivers::Launch launch) {
    preparation_ = std::make_unique<Preparation>(
        context_, std::move(launch),
        Preparation::Callbacks{std::bind_front(&ContainerRun::report, this),
                               std::bind_front(&ContainerRun::on_prepared, this)});
  }

  void adopt() { shim_ = context_.shims.adopt(id_, shim_callbacks()); }

  void signal(int number) override {
    if (shim_) shim_->signal(number);
  }

  void stop(int signal_number, Duration timeout) override {
    if (shim_) return shim_->stop(signal_number, timeout);
    if (!preparation_) return;
    preparation_.reset();
    step_ = context_.executor.after(0s, [this] { finish({.kind = RunEnd::Kind::never_launched}); });
  }

  void move_to_cores(std::vector<int> cores) override {
    if (note_.follows_shared_cores == 0) return;
    cores_ = std::move(cores);
    if (!std::exchange(is_moving_, true)) send_cores();
  }

  std::unique_ptr<drivers::CommandRun> exec(drivers::Command command,
                                            drivers::CommandCallbacks callbacks) override {
    return exec_in_container(context_, note_.container_id, std::move(command), std::move(callbacks));
  }

  void measure(std::function<void(Result<drivers::Usage>)> done) override {
    context_.errands.call({"GET", container_target(note_.container_id, "/stats?stream=false&one-shot=true")},
                          lifetime_.guard([done = std::move(done)](const Result<Response>& answer) {
                            done(answer ? read_usage(answer->body) : answer.error());
                          }));
  }

  void locate(std::function<void(Result<drivers::OwnNetwork>)> done) override {
    context_.errands.call({"GET", container_target(note_.container_id, "/json")},
                          lifetime_.guard([this, done = std::move(done)](const Result<Response>& answer) {
                            done(answer ? read_own_network(answer->body, note_) : answer.error());
                          }));
  }

 private:
  void report(std::string message, StringMap details) const {
    if (callbacks_.progress) callbacks_.progress(std::move(message), std::move(details));
  }

  void on_prepared(const Result<RunNote>& note) {
    const std::unique_ptr<Preparation> prepared = std::move(preparation_);
    if (!note) {
      return finish({.kind = RunEnd::Kind::failed_to_start,
                     .problem = note.error().message,
                     .may_heal = note.error().kind != ErrorKind::invalid});
    }
    context_.runs[id_] = note_ = *note;
    auto plan = [runs_dir = context_.host.runs_dir, id = id_, note = note_, container = prepared->spec(),
                 spec = shim_spec(context_, *prepared, note_)]() -> Result<shim::Spec> {
      if (const Status confined = check_binds(container); !confined) return confined.error();
      if (const Status written = write_note(runs_dir, id, note); !written) return written.error();
      return spec;
    };
    shim_ = context_.shims.start(id_, {}, std::move(plan), shim_callbacks());
  }

  drivers::RunCallbacks shim_callbacks() {
    return {.started = std::move(callbacks_.started),
            .ended = std::bind_front(&ContainerRun::on_shim_ended, this)};
  }

  void on_shim_ended(const RunEnd& end) {
    shim_.reset();
    if (end.kind == RunEnd::Kind::vanished && note_.boot_id == context_.host.boot_id) return purge(end, true);
    compute(
        context_.executor,
        [runs_dir = context_.host.runs_dir, id = id_] { return read_outcome(runs_dir, id); },
        lifetime_.guard([this, end](const auto& outcome) { finish(with_outcome(end, outcome)); }));
  }

  // The container may have outlived its shim.
  void purge(const RunEnd& end, bool is_first_attempt) {
    step_ = context_.engine.call(removal_of(note_.container_id), [=, this](const Result<Response>& answer) {
      if (is_removed(answer)) return finish(end);
      step_ = context_.executor.after(retry_pause, [this, end] { purge(end, false); });
      if (is_first_attempt) report("Waiting to remove the container: " + answer.error().message, {});
    });
  }

  void send_cores() {
    const auto answered = [this, sent = cores_](const Result<Response>& answer) {
      if (!answer && answer.error().kind == ErrorKind::unavailable) {
        moving_ = context_.executor.after(retry_pause, [this] { send_cores(); });
        return;
      }
      if (!answer) {
        log::warn("{}: cannot move the container {} to the shared cores: {}", context_.name(),
                  note_.container_id, answer.error().message);
      }
      is_moving_ = cores_ != sent;
      if (is_moving_) send_cores();
    };
    moving_ = context_.monitor.when_ready([this, answered] {
      moving_ = context_.engine.call(cores_update(note_.container_id, cores_, context_.monitor.is_podman()),
                                     answered);
    });
  }

  void finish(RunEnd end) {
    const auto ended = std::move(callbacks_.ended);
    ended(std::move(end));
  }

  Context& context_;
  std::string id_;
  RunNote note_;
  drivers::RunCallbacks callbacks_;

  std::unique_ptr<Preparation> preparation_;
  std::unique_ptr<drivers::Run> shim_;
  std::vector<int> cores_;
  bool is_moving_ = false;
  Subscription moving_;
  Subscription step_;
  Lifetime lifetime_;
};

}  // namespace

RunEnd with_outcome(RunEnd end, const shim::ContainerOutcome& outcome) {
  if (end.kind == RunEnd::Kind::exited && outcome.lost != 0) {
    return {.kind = RunEnd::Kind::vanished,
            .problem = "the container has ended, and its engine does not tell how"};
  }
  if (end.kind == RunEnd::Kind::failed_to_start && outcome.refused != 0) {
    const Error refusal = outcome.status == 0
                              ? failure("the engine did not answer")
                              : engine_error({static_cast<int>(outcome.status), {}, outcome.answer});
    // Podman gives a missing program no status of its own.
    const bool lacks_program = refusal.message.find("executable file") != std::string::npos;
    end.problem = refusal.within("cannot start the container").message;
    end.may_heal = refusal.kind != ErrorKind::invalid && !lacks_program;
  }
  return end;
}

std::unique_ptr<drivers::Run> start_run(Context& context, drivers::Launch launch,
                                        drivers::RunCallbacks callbacks) {
  auto run = std::make_unique<ContainerRun>(context, launch.run_id, std::move(callbacks));
  run->start(std::move(launch));
  return run;
}

std::unique_ptr<drivers::Run> adopt_run(Context& context, const std::string& run_id,
                                        drivers::RunCallbacks callbacks) {
  auto run = std::make_unique<ContainerRun>(context, run_id, std::move(callbacks));
  run->adopt();
  return run;
}

}  // namespace berth::docker
