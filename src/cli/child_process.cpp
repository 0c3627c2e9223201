#include "cli/child_process.hpp"

#include <array>
#include <csignal>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace berth::cli {
namespace {

constexpr std::array noted_signals = {SIGCHLD, SIGHUP, SIGINT, SIGTERM};
constexpr int exit_cannot_run = 127;

volatile std::sig_atomic_t signal_pipe = -1;

void note_signal(int number) {
  const int saved = errno;
  const char byte = static_cast<char>(number);
  [[maybe_unused]] const ssize_t written = ::write(signal_pipe, &byte, 1);
  errno = saved;
}

// One that is ignored, as under nohup, stays so.
void handle_signals_with(void (*handler)(int)) {
  for (const int number : noted_signals) {
    if (std::signal(number, handler) == SIG_IGN && number != SIGCHLD) std::signal(number, SIG_IGN);
  }
}

[[noreturn]] void become_child(char* const* argv, bool own_group, std::string_view complaint) {
  if (own_group) setpgid(0, 0);
  handle_signals_with(SIG_DFL);
  std::signal(SIGPIPE, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  execvp(argv[0], argv);
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, complaint.data(), complaint.size());
  _exit(exit_cannot_run);
}

}  // namespace

ChildProcess::~ChildProcess() {
  if (signals_) handle_signals_with(SIG_DFL);
}

Status ChildProcess::start(std::vector<std::string> words) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return failure("cannot make a pipe: {}", errno_text());
  signals_ = Descriptor(ends[0]);
  signals_in_ = Descriptor(ends[1]);
  signal_pipe = ends[1];
  handle_signals_with(note_signal);

  std::vector<char*> argv;
  for (std::string& word : words) {
    argv.push_back(word.data());
  }
  argv.push_back(nullptr);
  const std::string complaint = fmt::format("Error: cannot run {}\n", quote(words.front()));
  // In a group of its own, a signal reaches what it starts too, but it could not read the terminal.
  has_own_group_ = isatty(STDIN_FILENO) == 0;
  pid_ = fork();
  if (pid_ < 0) return failure("cannot start a process: {}", errno_text());
  if (pid_ == 0) become_child(argv.data(), has_own_group_, complaint);
  if (has_own_group_) setpgid(pid_, pid_);
  return {};
}

std::optional<int> ChildProcess::wait(Duration patience) {
  const Instant deadline = std::chrono::steady_clock::now() + patience;
  while (true) {
    for (char number = 0; ::read(signals_.get(), &number, 1) == 1;) {
      if (number != SIGCHLD) send_signal(number);
    }
    if (int status = 0; waitpid(pid_, &status, WNOHANG) == pid_) {
      return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left <= 0ms) return std::nullopt;
    pollfd readable{.fd = signals_.get(), .events = POLLIN};
    poll(&readable, 1, static_cast<int>(left.count()));
  }
}

void ChildProcess::stop(Duration grace) {
  send_signal(SIGTERM);
  const bool ended = wait(grace).has_value();
  if (!ended || has_own_group_) send_signal(SIGKILL);
  if (!ended) wait(grace);
}

void ChildProcess::send_signal(int number) const {
  kill(has_own_group_ ? -pid_ : pid_, number);
}

}  // namespace berth::cli
