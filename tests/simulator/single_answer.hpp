#pragma once

#include <functional>
#include <utility>

#include "runtime/exchange.hpp"

namespace berth::sim {

// Gathers an answer, and passes it on once it is whole. One that is broken off is never passed on.
class SingleAnswer final : public Responder {
 public:
  explicit SingleAnswer(std::function<void(Response)> done) : done_(std::move(done)) {}

  void send(Response response) override {
    response_ = std::move(response);
    end();
  }
  void begin(Response head) override { response_ = {head.status, std::move(head.headers)}; }
  void write(std::string piece, std::function<void()> more) override {
    response_.body += piece;
    more();
  }
  void end() override {
    if (done_) std::exchange(done_, nullptr)(std::move(response_));
    abort();
  }
  void read(std::function<void(std::string)> /*received*/) override {}
  void abort() override {
    done_ = nullptr;
    const auto released = std::exchange(abandoned_, nullptr);
  }
  // The caller never goes away, but the callback may own the work that is under way.
  void on_abandoned(std::function<void()> callback) override { abandoned_ = std::move(callback); }

 private:
  std::function<void(Response)> done_;
  std::function<void()> abandoned_;
  Response response_;
};

}  // namespace berth::sim
