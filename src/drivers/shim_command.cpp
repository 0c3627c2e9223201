#include "drivers/shim_command.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <string>
#include <utility>

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "drivers/os_error.hpp"
#include "drivers/run_end.hpp"
#include "shim/fields.hpp"
#include "shim/messages.hpp"
#include "shim/protocol.hpp"

namespace berth::drivers {
namespace {

using shim::Descriptor;
using Stream = CommandCallbacks::Stream;

constexpr size_t piece_bytes = size_t{32} << 10;
// The largest pipe. What comes after that is from a child that the program left behind.
constexpr size_t max_bytes_after_exit = size_t{1} << 20;
constexpr char end_of_file_key = '\x04';

// Returns the socket on which the shim reports.
Result<Descriptor> request(const Descriptor& connection, const Command& command) {
  if (std::ranges::any_of(command.args,
                          [](const std::string& arg) { return arg.find('\0') != std::string::npos; })) {
    return invalid("the command contains a NUL byte");
  }
  if (!connection) return make_error(ErrorKind::conflict, "the task is not running");
  const std::string text =
      shim::encode(shim::ExecRequest{.args = command.args, .terminal = command.terminal ? 1 : 0});
  Descriptor file(memfd_create("berth-shim-command", MFD_CLOEXEC));
  std::array<int, 2> ends{};
  if (!file || pwrite(file.get(), text.data(), text.size(), 0) != std::ssize(text) ||
      socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return os_error("prepare the command", errno);
  }
  Descriptor reports(ends[0]);
  shim::Message message{shim::encode(shim::Command{.verb = std::string(shim::Command::exec_verb)})};
  message.files.push_back(std::move(file));
  message.files.emplace_back(ends[1]);
  if (!shim::send_message(connection, message)) return os_error("reach the task's shim", errno);
  return reports;
}

class ShimCommand final : public CommandRun {
 public:
  ShimCommand(const Command& command, CommandCallbacks callbacks, Executor& executor, Poller& poller)
      : names_{.program = quote(command.args.front())},
        has_terminal_(command.terminal),
        callbacks_(std::move(callbacks)),
        executor_(executor),
        poller_(poller) {}

  void follow(Result<Descriptor> reports) {
    if (!reports) return conclude(reports.error());
    reports_ = *std::move(reports);
    await_report();
  }

  void write(std::string piece, std::function<void()> more) override {
    unwritten_ += piece;
    after_writing_ = std::move(more);
    flush();
  }

  // A terminal cannot be half closed, so it gets the key that says the same.
  void close_input() override {
    if (std::exchange(input_ends_, true)) return;
    if (has_terminal_) unwritten_ += end_of_file_key;
    flush();
  }

  void resize(int rows, int columns) override {
    size_ = {static_cast<unsigned short>(rows), static_cast<unsigned short>(columns), 0, 0};
    if (has_terminal_ && outputs_[0].file) ioctl(outputs_[0].file.get(), TIOCSWINSZ, &size_);
  }

 private:
  struct Output {
    Stream stream;
    Descriptor file;
    Subscription wait;
    size_t bytes_after_exit = 0;
  };

  void await_report() {
    next_ = poller_.when_readable(reports_.get(), [this] { take_report(); });
  }

  void take_report() {
    std::optional<shim::Message> message = shim::receive_message(reports_);
    if (!message && errno == EAGAIN) return await_report();
    if (!message)
      return conclude(failure("the task has ended, or was started by a Berth that ran no commands"));
    const auto report = shim::decode<shim::ExecReport>(message->text);
    if (!report.failed_step.empty()) {
      return conclude(invalid(
          "{}", describe_failure(report.failed_step, static_cast<int>(report.error_number), "", names_)));
    }
    if (report.exit_code >= 0) return conclude(static_cast<int>(report.exit_code));
    if (message->files.size() != (has_terminal_ ? 1 : 3))
      return conclude(os_error("take the command's streams", EMFILE));
    take_streams(std::move(message->files));
    await_report();
  }

  void take_streams(std::vector<Descriptor> files) {
    for (const Descriptor& file : files) {
      fcntl(file.get(), F_SETFL, O_NONBLOCK);
    }
    input_ = std::move(files[0]);
    outputs_[0].file =
        has_terminal_ ? Descriptor(fcntl(input_.get(), F_DUPFD_CLOEXEC, 0)) : std::move(files[1]);
    if (!has_terminal_) outputs_[1].file = std::move(files[2]);
    has_streams_ = true;
    if (size_.ws_row != 0) resize(size_.ws_row, size_.ws_col);
    flush();
    await_output();
  }

  void flush() {
    if (!has_streams_) return;
    while (input_ && !unwritten_.empty()) {
      const ssize_t count = ::write(input_.get(), unwritten_.data(), unwritten_.size());
      if (count < 0 && errno == EAGAIN && !outcome_) {
        room_ = poller_.when_writable(input_.get(), [this] { flush(); });
        return;
      }
      if (count < 0) break;
      unwritten_.erase(0, static_cast<size_t>(count));
    }
    room_ = {};
    unwritten_.clear();
    if (input_ends_) input_ = {};
    if (after_writing_) executor_.post(lifetime_.guard(std::exchange(after_writing_, nullptr)));
  }

  void await_output() {
    if (outcome_) {
      next_ = executor_.after(0s, [this] { drain(); });
      return;
    }
    for (Output& output : outputs_) {
      if (!output.file) continue;
      output.wait = poller_.when_readable(output.file.get(), [this, &output] {
        if (!pass_on(output)) await_output();
      });
    }
  }

  void stop_awaiting_output() {
    for (Output& output : outputs_) {
      output.wait = {};
    }
  }

  // False if there was nothing. After true, this object may be gone.
  bool pass_on(Output& output) {
    stop_awaiting_output();
    std::string piece(piece_bytes, '\0');
    const ssize_t count = ::read(output.file.get(), piece.data(), piece.size());
    if (count <= 0) {
      if (count == 0 || errno != EAGAIN) output.file = {};
      return false;
    }
    piece.resize(static_cast<size_t>(count));
    if (outcome_) output.bytes_after_exit += piece.size();
    is_passing_ = true;
    const auto deliver = callbacks_.output;
    deliver(output.stream, std::move(piece), lifetime_.guard([this] {
      is_passing_ = false;
      await_output();
    }));
    return true;
  }

  void conclude(Result<int> outcome) {
    outcome_ = std::move(outcome);
    stop_awaiting_output();
    if (!is_passing_) await_output();
  }

  void drain() {
    for (Output& output : outputs_) {
      if (output.file && output.bytes_after_exit < max_bytes_after_exit && pass_on(output)) return;
    }
    const auto ended = std::move(callbacks_.ended);
    ended(*std::move(outcome_));
  }

  RunNames names_;
  bool has_terminal_;
  CommandCallbacks callbacks_;
  Executor& executor_;
  Poller& poller_;

  bool has_streams_ = false;
  bool input_ends_ = false;
  bool is_passing_ = false;
  winsize size_{};
  std::string unwritten_;
  std::function<void()> after_writing_;
  std::optional<Result<int>> outcome_;

  Descriptor reports_;
  Descriptor input_;
  std::array<Output, 2> outputs_{{{.stream = Stream::out}, {.stream = Stream::err}}};
  Subscription next_;  // After the descriptors, so that these are destroyed first.
  Subscription room_;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<CommandRun> exec_through_shim(const Descriptor& connection, const Command& command,
                                              CommandCallbacks callbacks, Executor& executor,
                                              Poller& poller) {
  auto run = std::make_unique<ShimCommand>(command, std::move(callbacks), executor, poller);
  run->follow(request(connection, command));
  return run;
}

}  // namespace berth::drivers
