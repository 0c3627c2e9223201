#pragma once

#include <functional>
#include <memory>

#include "runtime/executor.hpp"
#include "runtime/poller.hpp"

namespace boost::asio {
class io_context;
}

namespace berth::net {

// The real executor. It must outlive every server, link and dialer that is given it.
// Making one renders SIGPIPE harmless, in a way that child processes do not inherit.
class EventLoop final : public Executor, public Poller {
 public:
  EventLoop();
  // Waits for offloaded work that has begun, and drops the rest.
  ~EventLoop() override;

  // Runs callbacks on this thread until stop(). May be called again afterwards.
  void run();
  // From any thread.
  void stop();

  // Runs `callback` on the loop each time that the process gets `signal`. Repeats may be merged.
  // One subscription per signal in a process; ending it restores what was there before.
  Subscription on_signal(int signal, std::function<void()> callback);

  Instant now() const override;
  Timestamp wall_time() const override;
  void post(std::function<void()> callback) override;
  void post_behind_input(std::function<void()> callback) override;
  Subscription after(Duration delay, std::function<void()> callback) override;
  void offload(std::function<void()> work, std::function<void()> done) override;
  Subscription when_readable(int fd, std::function<void()> callback) override;
  Subscription when_writable(int fd, std::function<void()> callback) override;

  // For the rest of this library.
  boost::asio::io_context& context();

 private:
  void take_turn();
  Subscription when_ready(int fd, unsigned events, std::function<void()> callback);

  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace berth::net
