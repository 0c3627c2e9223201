#include "net/signals.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <memory>
#include <utility>

#include <sys/eventfd.h>

#include "base/assert.hpp"

namespace berth::net {
namespace {

// An eventfd for each signal, or 0. Never closed, since a handler may be using it on another thread.
std::array<std::atomic<int>, NSIG> doorbells{};

void ring_doorbell(int signal) {
  const int interrupted_errno = errno;
  eventfd_write(doorbells[static_cast<size_t>(signal)], 1);
  errno = interrupted_errno;
}

void silence(int doorbell) {
  eventfd_t rings = 0;
  eventfd_read(doorbell, &rings);
}

int doorbell_of(int signal) {
  std::atomic<int>& doorbell = doorbells.at(static_cast<size_t>(signal));
  if (doorbell <= 0) doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  BERTH_ASSERT(doorbell >= 0);
  return doorbell;
}

// Returns the action that it replaces.
struct sigaction install(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  struct sigaction previous{};
  const int outcome = sigaction(signal, &action, &previous);
  BERTH_ASSERT(outcome == 0);
  return previous;
}

class Catcher {
 public:
  Catcher(Poller& poller, int signal, std::function<void()> callback)
      : poller_(poller), signal_(signal), doorbell_(doorbell_of(signal)), callback_(std::move(callback)) {
    silence(doorbell_);
    previous_ = install(signal, ring_doorbell);
    wait();
  }
  ~Catcher() { sigaction(signal_, &previous_, nullptr); }

 private:
  void wait() {
    waiting_ = poller_.when_readable(doorbell_, [this] {
      silence(doorbell_);
      wait();
      // A copy, because the callback may end its own subscription.
      const std::function<void()> callback = callback_;
      callback();
    });
  }

  Poller& poller_;
  int signal_;
  int doorbell_;
  std::function<void()> callback_;
  struct sigaction previous_{};
  Subscription waiting_;
};

}  // namespace

Subscription catch_signal(Poller& poller, int signal, std::function<void()> callback) {
  auto catcher = std::make_shared<Catcher>(poller, signal, std::move(callback));
  return Subscription([catcher = std::move(catcher)]() mutable { catcher.reset(); });
}

void defuse_write_signals() {
  install(SIGPIPE, [](int) {});
  install(SIGXFSZ, [](int) {});
}

}  // namespace berth::net
