#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "runtime/exchange.hpp"
#include "runtime/lifetime.hpp"

namespace berth::api {

// The way by which a route answers a call that the gate has seen. The gate can close it at any moment.
class Passage final : public Responder {
 public:
  explicit Passage(std::shared_ptr<Responder> caller) : caller_(std::move(caller)) {}

  // `observer` sees the answer's status and headers, just before the caller does.
  void on_answer(std::function<void(const Response&)> observer) { observer_ = std::move(observer); }
  // Keeps `watch`, in place of any other, until the exchange is over.
  void hold(Subscription watch) { watch_ = std::move(watch); }
  bool is_over() const { return is_over_; }
  // The caller gets the error, or a broken stream. To the route it is as if the caller had gone away.
  void close(const Error& why);

  void send(Response response) override;
  void begin(Response head) override;
  void write(std::string piece, std::function<void()> more) override;
  void end() override;
  void read(std::function<void(std::string)> received) override;
  void abort() override;
  void on_abandoned(std::function<void()> callback) override;

 private:
  // The responder to end, or null if that has been done.
  std::shared_ptr<Responder> finish();

  std::shared_ptr<Responder> caller_;
  std::function<void(const Response&)> observer_;
  // Owned by `caller_`, since it may in turn own this object.
  std::weak_ptr<std::function<void()>> abandoned_;
  Subscription watch_;
  bool has_begun_ = false;
  bool is_over_ = false;
};

}  // namespace berth::api
