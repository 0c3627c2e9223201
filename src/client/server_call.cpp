#include "client/server_call.hpp"

#include <memory>
#include <utility>

namespace berth::client {
namespace {

constexpr Duration max_silence = 30s;

class ServerCall final : public Responder, public std::enable_shared_from_this<ServerCall> {
 public:
  ServerCall(Executor& executor, std::function<void(Result<Response>)> done, PieceTaker take)
      : executor_(executor), done_(std::move(done)), take_(std::move(take)) {}

  void send(Response response) override { finish(std::move(response)); }
  void begin(Response head) override { response_ = {head.status, std::move(head.headers), ""}; }
  void end() override { finish(std::move(response_)); }
  void abort() override { finish(Error{ErrorKind::unavailable, "the answer was cut off"}); }
  void read(std::function<void(std::string)> /*received*/) override { abort(); }

  void write(std::string piece, std::function<void()> more) override {
    if (over_) return;
    timer_ = {};
    const auto go_on = [weak = weak_from_this(), more = std::move(more)] {
      const auto self = weak.lock();
      if (!self || self->over_) return;
      self->await_answer();
      more();
    };
    if (take_) return take_(std::move(piece), go_on);
    response_.body += piece;
    executor_.post(go_on);
  }

  void on_abandoned(std::function<void()> callback) override {
    if (!over_) abandoned_ = std::move(callback);
  }

  void await_answer() {
    timer_ = executor_.after(max_silence, [this] {
      const auto self = shared_from_this();
      self->leave();
      self->report(make_error(ErrorKind::unavailable, "nothing came for {}", format_duration(max_silence)));
    });
  }

  void leave() {
    over_ = true;
    timer_ = {};
    if (abandoned_) std::exchange(abandoned_, nullptr)();
  }

 private:
  void finish(Result<Response> outcome) {
    if (std::exchange(over_, true)) return;
    report(std::move(outcome));
    const auto released = std::exchange(abandoned_, nullptr);
  }

  void report(Result<Response> outcome) {
    timer_ = executor_.after(0s, [done = std::move(done_), outcome = std::move(outcome)] { done(outcome); });
  }

  Executor& executor_;
  std::function<void(Result<Response>)> done_;
  PieceTaker take_;
  Response response_;
  std::function<void()> abandoned_;
  bool over_ = false;
  Subscription timer_;
};

}  // namespace

Subscription call_server(Executor& executor, const Handler& server, Request request,
                         std::function<void(Result<Response>)> done, PieceTaker take) {
  const auto call = std::make_shared<ServerCall>(executor, std::move(done), std::move(take));
  call->await_answer();
  server(std::move(request), call);
  return Subscription([call] { call->leave(); });
}

Subscription ask_server(const Surroundings& surroundings, std::string target,
                        std::function<void(Result<Response>)> done, PieceTaker take) {
  return call_server(surroundings.executor(), surroundings.server,
                     {.method = "GET", .target = std::move(target)}, std::move(done), std::move(take));
}

}  // namespace berth::client
