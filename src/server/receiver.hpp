#pragma once

#include <functional>
#include <string>
#include <utility>

#include "runtime/exchange.hpp"

namespace berth::server {

// Takes a node's short answer. `received` may run inside any call that ends the node's link.
class Receiver final : public Responder {
 public:
  // The status of a call that could not be sent, or broke off.
  static constexpr int no_answer = 503;

  explicit Receiver(std::function<void(Response)> received) : received_(std::move(received)) {}
  ~Receiver() override { abort(); }

  void send(Response response) override {
    if (received_) std::exchange(received_, nullptr)(std::move(response));
  }
  void begin(Response /*head*/) override { abort(); }
  void write(std::string /*piece*/, std::function<void()> /*more*/) override {}
  void read(std::function<void(std::string)> /*received*/) override {}
  void end() override {}
  void abort() override { send({.status = no_answer, .body = "the connection to the node was lost"}); }
  void on_abandoned(std::function<void()> /*callback*/) override {}

 private:
  std::function<void(Response)> received_;
};

}  // namespace berth::server
