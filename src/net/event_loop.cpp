#include "net/event_loop.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <exception>
#include <map>
#include <span>
#include <unordered_map>
#include <utility>
#include <variant>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <sys/epoll.h>

#include "base/log.hpp"
#include "net/signals.hpp"
#include "net/worker_pool.hpp"

namespace berth::net {
namespace {

namespace asio = boost::asio;
using Callback = std::function<void()>;

constexpr Duration watch_retry_delay = 100ms;
// So that a flood of requests cannot stop long work.
constexpr Duration longest_turn_of_input = 25ms;

// What is thrown ends one callback and drops what that held, such as the responder of one request.
void run_contained(const Callback& callback) {
  try {
    callback();
  } catch (const std::exception& problem) {
    log::error("internal error: {}", problem.what());
  }
}

struct Context : asio::io_context {
  Context() : asio::io_context(1) {}
  using asio::io_context::shutdown;
};

// All timers on one of Asio's, so that cancelling frees a callback at once and is safe at any time.
class Timers : public std::enable_shared_from_this<Timers> {
 public:
  explicit Timers(asio::io_context& context) : timer_(context) {}

  Subscription add(Instant due, Callback callback) {
    const Key key{due, ++sequence_};
    pending_.emplace(key, std::move(callback));
    arm();
    return Subscription([weak = weak_from_this(), key] {
      if (const auto self = weak.lock()) self->cancel(key);
    });
  }

  void clear() { std::exchange(pending_, {}); }

 private:
  using Key = std::pair<Instant, uint64_t>;

  void cancel(const Key& key) {
    // Extracted first: destroying the callback may cancel other timers.
    const auto cancelled = pending_.extract(key);
  }

  // A timer that is set too early is left alone: one idle wake-up costs less than resetting it often.
  void arm() {
    if (pending_.empty() || pending_.begin()->first.first >= armed_for_) return;
    armed_for_ = pending_.begin()->first.first;
    timer_.expires_at(armed_for_);
    timer_.async_wait([this](const boost::system::error_code& replaced) {
      if (!replaced) fire();
    });
  }

  void fire() {
    const Key last_due{std::chrono::steady_clock::now(), sequence_};
    while (!pending_.empty() && pending_.begin()->first <= last_due) {
      run_contained(pending_.extract(pending_.begin()).mapped());
    }
    armed_for_ = Instant::max();
    arm();
  }

  asio::steady_timer timer_;
  Instant armed_for_ = Instant::max();
  uint64_t sequence_ = 0;
  std::map<Key, Callback> pending_;
};

// An epoll set inside Asio's, because Asio would make the caller's descriptors non-blocking.
class Watches : public std::enable_shared_from_this<Watches> {
 public:
  explicit Watches(asio::io_context& context) : epoll_(context, epoll_create1(EPOLL_CLOEXEC)) { wait(); }

  // Returns errno if the descriptor cannot be watched, and then leaves `callback` alone.
  std::variant<Subscription, int> add(int fd, unsigned events, Callback& callback) {
    // In `wait = when_readable(...)`, the new wait begins just before the old one ends.
    if (const auto earlier = ids_.find(fd); earlier != ids_.end()) remove(earlier->second);
    const uint64_t id = ++sequence_;
    epoll_event event{.events = events, .data = {.u64 = id}};
    if (epoll_ctl(epoll_.native_handle(), EPOLL_CTL_ADD, fd, &event) != 0) return errno;
    pending_.emplace(id, Watch{fd, std::move(callback)});
    ids_.emplace(fd, id);
    return Subscription([weak = weak_from_this(), id] {
      if (const auto self = weak.lock()) self->remove(id);
    });
  }

  void clear() { std::exchange(pending_, {}); }

 private:
  struct Watch {
    int fd;
    Callback callback;
  };

  Callback remove(uint64_t id) {
    auto entry = pending_.extract(id);
    if (!entry) return nullptr;
    ids_.erase(entry.mapped().fd);
    epoll_ctl(epoll_.native_handle(), EPOLL_CTL_DEL, entry.mapped().fd, nullptr);
    return std::move(entry.mapped().callback);
  }

  void wait() {
    epoll_.async_wait(asio::posix::descriptor_base::wait_read,
                      [this](const boost::system::error_code& closed) {
                        if (closed) return;
                        fire();
                        wait();
                      });
  }

  void fire() {
    std::array<epoll_event, 64> events{};
    const int ready = epoll_wait(epoll_.native_handle(), events.data(), events.size(), 0);
    for (const epoll_event& event : std::span(events).first(static_cast<size_t>(std::max(ready, 0)))) {
      if (const Callback callback = remove(event.data.u64)) run_contained(callback);
    }
  }

  asio::posix::stream_descriptor epoll_;
  uint64_t sequence_ = 0;
  std::unordered_map<uint64_t, Watch> pending_;
  std::unordered_map<int, uint64_t> ids_;  // By descriptor.
};

}  // namespace

struct EventLoop::Parts {
  Context context;
  std::shared_ptr<Timers> timers = std::make_shared<Timers>(context);
  // Its endless wait is also what keeps run() from returning when there is nothing to do.
  std::shared_ptr<Watches> watches = std::make_shared<Watches>(context);
  std::deque<Callback> behind_input;
  WorkerPool workers;
  std::atomic<bool> closing = false;
};

EventLoop::EventLoop() : parts_(std::make_unique<Parts>()) {
  defuse_write_signals();
}

// Callbacks own things whose destructors use the loop, so they all go while it is whole.
EventLoop::~EventLoop() {
  parts_->workers.stop();
  parts_->closing = true;
  parts_->behind_input.clear();
  parts_->timers->clear();
  parts_->watches->clear();
  parts_->context.shutdown();
}

void EventLoop::run() {
  while (!parts_->context.stopped()) {
    run_contained([this] { take_turn(); });
  }
  parts_->context.restart();
}

void EventLoop::take_turn() {
  if (parts_->behind_input.empty()) {
    parts_->context.run_one();
    return;
  }
  const Instant end = now() + longest_turn_of_input;
  while (parts_->context.poll_one() > 0 && now() < end) {
  }
  if (parts_->context.stopped()) return;
  const Callback slice = std::move(parts_->behind_input.front());
  parts_->behind_input.pop_front();
  slice();
}

void EventLoop::stop() {
  parts_->context.stop();
}

Subscription EventLoop::on_signal(int signal, Callback callback) {
  return catch_signal(*this, signal, std::move(callback));
}

Instant EventLoop::now() const {
  return std::chrono::steady_clock::now();
}

Timestamp EventLoop::wall_time() const {
  return std::chrono::system_clock::now();
}

void EventLoop::post(Callback callback) {
  if (!parts_->closing) asio::post(parts_->context, std::move(callback));
}

void EventLoop::post_behind_input(Callback callback) {
  if (!parts_->closing) parts_->behind_input.push_back(std::move(callback));
}

Subscription EventLoop::after(Duration delay, Callback callback) {
  if (parts_->closing) return {};
  return parts_->timers->add(saturating_add(now(), std::max(delay, Duration::zero())), std::move(callback));
}

void EventLoop::offload(Callback work, Callback done) {
  // Each place that offloads has a closure type of its own, and so a lane of its own.
  const std::type_index lane = work.target_type();
  parts_->workers.submit(lane, [this, work = std::move(work), done = std::move(done)]() mutable {
    run_contained([&] {
      std::exchange(work, nullptr)();
      post(std::exchange(done, nullptr));
    });
    // Even after a throw, what `done` holds is let go on the loop's thread.
    if (done) post([unwanted = std::move(done)] {});
  });
}

Subscription EventLoop::when_readable(int fd, Callback callback) {
  return when_ready(fd, EPOLLIN, std::move(callback));
}

Subscription EventLoop::when_writable(int fd, Callback callback) {
  return when_ready(fd, EPOLLOUT, std::move(callback));
}

Subscription EventLoop::when_ready(int fd, unsigned events, Callback callback) {
  if (parts_->closing) return {};
  auto outcome = parts_->watches->add(fd, events, callback);
  if (auto* watching = std::get_if<Subscription>(&outcome)) return std::move(*watching);

  // A regular file is always ready.
  const int problem = std::get<int>(outcome);
  if (problem == EPERM) return after(0s, std::move(callback));

  // Anything but a shortage in the kernel is a closed descriptor.
  BERTH_ASSERT(problem == ENOMEM || problem == ENOSPC);
  auto attempt = std::make_shared<Subscription>();
  *attempt =
      after(watch_retry_delay, [this, fd, events, slot = attempt.get(), callback = std::move(callback)] {
        *slot = when_ready(fd, events, callback);
      });
  return Subscription([attempt] { *attempt = {}; });
}

asio::io_context& EventLoop::context() {
  return parts_->context;
}

}  // namespace berth::net
