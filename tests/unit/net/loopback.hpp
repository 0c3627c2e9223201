#pragma once

#include <functional>
#include <future>
#include <string>
#include <string_view>
#include <thread>

#include <gtest/gtest.h>
#include <poll.h>

#include "net/event_loop.hpp"
#include "net/sockets.hpp"

namespace berth::net {

// Reached only if a test is about to fail.
inline constexpr Duration patience = 30s;

// Runs the loop on this thread until the condition holds.
inline bool run_until(EventLoop& loop, const std::function<bool()>& condition) {
  const Instant deadline = loop.now() + patience;
  while (!condition() && loop.now() < deadline) {
    const Subscription slice = loop.after(1ms, [&] { loop.stop(); });
    loop.run();
  }
  return condition();
}

// Runs the loop on this thread while `blocking` runs on another.
inline void beside(EventLoop& loop, const std::function<void()>& blocking) {
  std::thread other([&] {
    blocking();
    loop.post([&] { loop.stop(); });
  });
  loop.run();
  other.join();
}

// From another thread, while the loop runs.
template <class Action>
auto on_loop(EventLoop& loop, Action action) {
  auto task = std::make_shared<std::packaged_task<decltype(action())()>>(std::move(action));
  auto result = task->get_future();
  loop.post([task] { (*task)(); });
  return result.get();
}

inline bool eventually(EventLoop& loop, const std::function<bool()>& condition) {
  const Instant deadline = loop.now() + patience;
  while (loop.now() < deadline) {
    if (on_loop(loop, condition)) return true;
    std::this_thread::sleep_for(1ms);
  }
  return false;
}

// A caller that can say anything.
class RawSocket {
 public:
  RawSocket() = default;
  explicit RawSocket(uint16_t port) { connect(port); }

  void connect(uint16_t port) {
    const SocketAddress address = *numeric_address({"127.0.0.1", port});
    EXPECT_EQ(::connect(socket_.get(), address.get(), address.length), 0) << errno_text();
  }

  bool send(std::string_view bytes) {
    return ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
  }

  // Reads until `marker` has come, or to the end.
  std::string read_until(std::string_view marker = "") {
    std::string text;
    std::string buffer(size_t{64} << 10, '\0');
    while (marker.empty() || text.find(marker) == std::string::npos) {
      pollfd watched{.fd = socket_.get(), .events = POLLIN};
      if (poll(&watched, 1, static_cast<int>(patience / 1ms)) != 1) return text + "(timed out)";
      const ssize_t got = recv(socket_.get(), buffer.data(), buffer.size(), 0);
      if (got <= 0) break;
      text.append(buffer, 0, static_cast<size_t>(got));
    }
    return text;
  }

  void finish_sending() { shutdown(socket_.get(), SHUT_WR); }
  void close() { socket_ = {}; }

 private:
  Descriptor socket_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

}  // namespace berth::net
