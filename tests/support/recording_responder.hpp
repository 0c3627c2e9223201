#pragma once

#include <functional>
#include <string>
#include <utility>

#include "runtime/exchange.hpp"

namespace berth::testing {

// Keeps what a handler answers. A stream stalls until the test calls take_more().
class RecordingResponder final : public Responder {
 public:
  void send(Response whole) override {
    response = std::move(whole);
    end();
  }
  void begin(Response head) override { response = {head.status, std::move(head.headers), ""}; }
  void write(std::string piece, std::function<void()> more) override {
    response.body += piece;
    more_ = std::move(more);
  }
  void end() override {
    ended = true;
    release();
  }
  void read(std::function<void(std::string)> received) override { received_ = std::move(received); }
  void abort() override {
    aborted = true;
    release();
  }
  void on_abandoned(std::function<void()> callback) override { abandoned_ = std::move(callback); }

  // False if the handler was not waiting to write.
  bool take_more() {
    const auto more = std::exchange(more_, nullptr);
    if (more) more();
    return more != nullptr;
  }

  // False if the handler was not waiting to read.
  bool give(std::string piece) {
    const auto received = std::exchange(received_, nullptr);
    if (received) received(std::move(piece));
    return received != nullptr;
  }

  void go_away() {
    const auto abandoned = std::exchange(abandoned_, nullptr);
    release();
    if (abandoned) abandoned();
  }

  Response response{.status = 0};
  bool ended = false;
  bool aborted = false;

 private:
  void release() {
    const auto received = std::exchange(received_, nullptr);
    const auto more = std::exchange(more_, nullptr);
    const auto abandoned = std::exchange(abandoned_, nullptr);
  }

  std::function<void()> more_;
  std::function<void(std::string)> received_;
  std::function<void()> abandoned_;
};

}  // namespace berth::testing
