#include "peers/line.hpp"

namespace berth::peers {
namespace {

constexpr Duration greeting_interval = 1s;
constexpr Duration redial_interval = 500ms;
constexpr Duration greeting_patience = 4s;
// A timer this late means that this server stood still, with the answer waiting to be read.
constexpr Duration own_stall = 500ms;

void refuse_request(const Request& /*request*/, const std::shared_ptr<Responder>& responder) {
  responder->send(error_response(invalid("a server takes requests only on links that others have dialled")));
}

}  // namespace

Line::Line(Executor& executor, Dialer& dialer, std::string address, Callbacks callbacks)
    : executor_(executor), dialer_(dialer), address_(std::move(address)), callbacks_(std::move(callbacks)) {
  dial();
}

void Line::hurry() {
  has_news_ = true;
  if (is_pausing_) pause(0s);
}

void Line::forward(Request request, std::shared_ptr<Responder> responder) {
  if (channel_) return channel_->forward(std::move(request), std::move(responder));
  responder->send(
      error_response(make_error(ErrorKind::unavailable, "there is no connection to {}", address_)));
}

void Line::dial() {
  has_news_ = false;
  step_ = dialer_.dial(address_, [this](Result<std::unique_ptr<Link>> link) {
    if (!link) return drop(link.error());
    link_.emplace();
    channel_ = std::make_unique<protocol::Channel>(
        *std::move(link), protocol::Channel::Callbacks{.received = [](const protocol::Message&) {},
                                                       .requested = refuse_request,
                                                       .closed = std::bind_front(&Line::drop, this)});
    greet();
  });
}

void Line::greet() {
  has_news_ = false;
  await_answer();
  channel_->forward(request_for(callbacks_.greeting()),
                    receiving<Greeting>(executor_, link_->guard(std::bind_front(&Line::take, this))));
}

void Line::await_answer() {
  step_ = executor_.after(greeting_patience, [this, due = executor_.now() + greeting_patience] {
    if (executor_.now() - due > own_stall) return await_answer();
    drop(make_error(ErrorKind::unavailable, "no answer for {}", format_duration(greeting_patience)));
  });
}

void Line::take(const Result<Greeting>& answer) {
  const Status accepted =
      answer ? callbacks_.heard(answer) : Error{ErrorKind::forbidden, answer.error().message};
  accepted ? pause(has_news_ ? 0s : greeting_interval) : drop(accepted.error());
}

// The owner hears of it before the requests on the link fail, and so can send them elsewhere.
void Line::drop(const Error& why) {
  const std::unique_ptr<protocol::Channel> closing = std::move(channel_);
  link_.reset();
  pause(redial_interval);
  std::ignore = callbacks_.heard(why);
}

void Line::pause(Duration length) {
  is_pausing_ = true;
  step_ = executor_.after(length, [this] {
    is_pausing_ = false;
    channel_ ? greet() : dial();
  });
}

}  // namespace berth::peers
