#include "docker/command.hpp"

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "base/json.hpp"
#include "shim/container.hpp"
#include "shim/engine_syntax.hpp"

namespace berth::docker {
namespace {

using Stream = drivers::CommandCallbacks::Stream;

constexpr Duration first_poll_pause = 5ms;
constexpr Duration max_poll_pause = 1s;
constexpr int max_resize_attempts = 8;
constexpr const char* end_of_input = "\x04";

struct ExecRequest {
  bool attach_stdin = true;
  bool attach_stdout = true;
  bool attach_stderr = true;
  bool tty = false;
  std::vector<std::string> cmd;
};
BOOST_DESCRIBE_STRUCT(ExecRequest, (), (attach_stdin, attach_stdout, attach_stderr, tty, cmd))

struct ExecState {
  bool running = false;
  std::optional<int> exit_code;
  int64_t pid = 0;
};
BOOST_DESCRIBE_STRUCT(ExecState, (), (running, exit_code, pid))

Result<ExecState> read_state(const Result<Response>& answer) {
  if (!answer) return answer.error();
  return from_json<ExecState>(answer->body);
}

// No engine has a call that ends an exec, so the program is killed directly if it can be seen from here.
void kill_if_running(Context& context, const std::string& container_id, const std::string& exec_target) {
  context.errands.call({"GET", exec_target + "/json"}, [&context, container_id](const auto& answer) {
    const Result<ExecState> state = read_state(answer);
    if (!state || !state->running) return;
    const auto work = [pid = state->pid, container_id] {
      const std::optional<shim::Process> program = shim::find_container_process(pid, container_id);
      if (!program) return;
      const auto descendants = shim::descendants_of({program->pid}, shim::list_processes());
      shim::kill_process(*program);
      std::ranges::for_each(descendants, shim::kill_process);
    };
    context.executor.offload(work, [] {});
  });
}

class ContainerCommand final : public drivers::CommandRun {
 public:
  ContainerCommand(Context& context, std::string container_id, drivers::Command command,
                   drivers::CommandCallbacks callbacks)
      : context_(context), terminal_(command.terminal), callbacks_(std::move(callbacks)) {
    const ExecRequest request{.tty = terminal_, .cmd = std::move(command.args)};
    const auto created = [this, container_id](const Result<Response>& answer) {
      const Result<Inspection> exec = read_inspection(answer);
      if (!exec) return finish(exec.error().within("cannot run the command"));
      target_ = "/exec/" + percent_encode(exec->id);
      hang_up_ = context_.lifetime.guard([&context = context_, container_id, target = target_] {
        kill_if_running(context, container_id, target);
      });
      start();
    };
    step_ =
        context.engine.call({"POST", container_target(container_id, "/exec"), {}, to_json(request)}, created);
  }

  ~ContainerCommand() override {
    if (hang_up_) hang_up_();
  }

  void write(std::string piece, std::function<void()> more) override {
    if (stream_) return stream_->write(std::move(piece), std::move(more));
    if (!target_.empty()) return context_.executor.post(lifetime_.guard(std::move(more)));
    early_input_ = std::move(piece);
    early_more_ = std::move(more);
  }

  void close_input() override {
    input_closed_ = true;
    if (!stream_) return;
    // With a terminal, Docker takes the end of the input for a hang-up and drops the output.
    terminal_ ? stream_->write(end_of_input, nullptr) : stream_->finish_sending();
  }

  void resize(int rows, int columns) override {
    if (!terminal_) return;
    size_ = fmt::format("h={}&w={}", rows, columns);
    if (has_begun_ && !is_resizing_) send_size(1);
  }

 private:
  void start() {
    net::HttpCallbacks callbacks{.began =
                                     [this](const Response&) {
                                       has_begun_ = true;
                                       if (!size_.empty()) send_size(1);
                                     },
                                 .piece = std::bind_front(&ContainerCommand::on_piece, this),
                                 .ended =
                                     [this](const Result<Response>& answer) {
                                       if (!answer && !has_begun_)
                                         return finish(answer.error().within("cannot run the command"));
                                       await_exit(first_poll_pause);
                                     }};
    Request request{"POST",
                    target_ + "/start",
                    {{"upgrade", "tcp"}},
                    fmt::format(R"({{"Detach":false,"Tty":{}}})", terminal_)};
    stream_ = context_.engine.open(std::move(request), {.head_time = context_.options.request_timeout},
                                   std::move(callbacks), net::HttpSends::bytes);
    if (early_more_) stream_->write(std::move(early_input_), std::move(early_more_));
    if (input_closed_) close_input();
  }

  // An engine refuses a size until the program has started.
  void send_size(int attempt) {
    is_resizing_ = true;
    const auto answered = [this, attempt, sent = size_](const Result<Response>& answer) {
      if (size_ != sent) return send_size(1);
      is_resizing_ = !answer && attempt < max_resize_attempts;
      if (!is_resizing_) return;
      resizing_ = context_.executor.after(first_poll_pause * (1 << attempt),
                                          [this, attempt] { send_size(attempt + 1); });
    };
    resizing_ = context_.engine.call({"POST", fmt::format("{}/resize?{}", target_, size_)}, answered);
  }

  void on_piece(std::string piece, std::function<void()> more) {
    if (terminal_) return deliver(Stream::out, std::move(piece), std::move(more));
    frames_.feed(piece, [this](shim::Stream from, std::string_view bytes, bool) {
      const Stream stream = from == shim::Stream::out ? Stream::out : Stream::err;
      if (output_.empty() || output_.back().first != stream) output_.emplace_back(stream, "");
      output_.back().second += bytes;
    });
    deliver_frames(more);
  }

  void deliver_frames(const std::function<void()>& more) {
    if (output_.empty()) return more();
    auto [stream, bytes] = std::move(output_.front());
    output_.pop_front();
    deliver(stream, std::move(bytes), lifetime_.guard([this, more] {
      context_.executor.post(lifetime_.guard([this, more] { deliver_frames(more); }));
    }));
  }

  void deliver(Stream stream, std::string bytes, std::function<void()> more) const {
    const auto output = callbacks_.output;
    output(stream, std::move(bytes), std::move(more));
  }

  // The output ends a moment before the engine knows the exit code.
  void await_exit(Duration pause) {
    stream_.reset();
    step_ = context_.engine.call({"GET", target_ + "/json"}, [this, pause](const Result<Response>& answer) {
      const Result<ExecState> state = read_state(answer);
      if (!state) return finish(state.error().within("the command's exit code is not known"));
      if (!state->running && state->exit_code) {
        hang_up_ = nullptr;
        return finish(*state->exit_code);
      }
      step_ =
          context_.executor.after(pause, [this, pause] { await_exit(std::min(pause * 2, max_poll_pause)); });
    });
  }

  void finish(Result<int> outcome) {
    const auto ended = std::move(callbacks_.ended);
    ended(std::move(outcome));
  }

  Context& context_;
  bool terminal_;
  drivers::CommandCallbacks callbacks_;

  std::string target_;
  std::function<void()> hang_up_;
  std::string early_input_;
  std::function<void()> early_more_;
  bool input_closed_ = false;
  bool has_begun_ = false;
  std::string size_;
  bool is_resizing_ = false;
  shim::FrameReader frames_;
  std::deque<std::pair<Stream, std::string>> output_;

  std::unique_ptr<net::HttpCall> stream_;
  Subscription step_;
  Subscription resizing_;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<drivers::CommandRun> exec_in_container(Context& context, std::string container_id,
                                                       drivers::Command command,
                                                       drivers::CommandCallbacks callbacks) {
  return std::make_unique<ContainerCommand>(context, std::move(container_id), std::move(command),
                                            std::move(callbacks));
}

}  // namespace berth::docker
