#include "cli/child_process.hpp"

#include <array>
#include <csignal>

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include "cli/command_keeper.hpp"

namespace berth::cli {
namespace {

constexpr std::array noted_signals = {SIGCHLD, SIGHUP, SIGINT, SIGTERM};

volatile std::sig_atomic_t signal_pipe = -1;

void note_signal(int number, siginfo_t* origin, void* /*context*/) {
  if (number == SIGINT && origin->si_code == SI_KERNEL) return;  // The terminal has told the program too.
  const int saved = errno;
  const char byte = static_cast<char>(number);
  [[maybe_unused]] const ssize_t written = ::write(signal_pipe, &byte, 1);
  errno = saved;
}

// One that is ignored, as under nohup, stays so.
void set_noting_of_signals(bool on) {
  struct sigaction wanted{};
  if (on) {
    wanted.sa_sigaction = note_signal;
    wanted.sa_flags = SA_SIGINFO | SA_RESTART;
  }
  for (const int number : noted_signals) {
    struct sigaction present{};
    sigaction(number, nullptr, &present);
    if (present.sa_handler != SIG_IGN || number == SIGCHLD) sigaction(number, &wanted, nullptr);
  }
}

}  // namespace

ChildProcess::~ChildProcess() {
  if (signals_) set_noting_of_signals(false);
}

Status ChildProcess::start(std::vector<std::string> words) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return failure("cannot make a pipe: {}", errno_text());
  signals_ = Descriptor(ends[0]);
  signals_in_ = Descriptor(ends[1]);
  signal_pipe = ends[1];
  set_noting_of_signals(true);

  std::vector<char*> argv;
  for (std::string& word : words) {
    argv.push_back(word.data());
  }
  argv.push_back(nullptr);
  KeptCommand command{.argv = argv.data(), .grace = grace_, .berth = getpid()};
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &command.signal_mask);
  keeper_ = fork();
  if (keeper_ == 0) {
    set_noting_of_signals(false);
    become_keeper(command);
  }
  const Status started = keeper_ > 0 ? Status() : Status(failure("cannot start a process: {}", errno_text()));
  sigprocmask(SIG_SETMASK, &command.signal_mask, nullptr);
  return started;
}

std::optional<int> ChildProcess::wait(Duration patience) {
  const Instant deadline = std::chrono::steady_clock::now() + patience;
  while (true) {
    for (char number = 0; ::read(signals_.get(), &number, 1) == 1;) {
      if (number != SIGCHLD) kill(keeper_, number);
    }
    if (int status = 0; waitpid(keeper_, &status, WNOHANG) == keeper_) {
      return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left <= 0ms) return std::nullopt;
    pollfd readable{.fd = signals_.get(), .events = POLLIN};
    poll(&readable, 1, static_cast<int>(left.count()));
  }
}

void ChildProcess::stop() {
  kill(keeper_, keeper_stop_signal);
  wait(2 * grace_);
}

}  // namespace berth::cli
