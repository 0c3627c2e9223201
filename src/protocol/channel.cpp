#include "protocol/channel.hpp"

#include "protocol/codec.hpp"
#include "protocol/tunnel.hpp"

namespace berth::protocol {

Channel::Channel(std::unique_ptr<Link> link, Callbacks callbacks)
    : link_(std::move(link)),
      callbacks_(std::move(callbacks)),
      tunnel_(std::make_shared<Tunnel>([this](std::string frame) { link_->send(std::move(frame)); },
                                       callbacks_.requested)) {
  link_->start({.received = [this](const std::string& text) { receive(text); },
                .closed = [this](const Error& why) { close(why); }});
}

Channel::~Channel() {
  tunnel_->close(failure("the connection to {} was given up before it answered", peer_address()));
}

void Channel::send(const Message& message) {
  if (!closed_) link_->send(encode(message));
}

void Channel::send(const Assignments& message, JobTexts& jobs) {
  if (!closed_) link_->send(encode(message, jobs));
}

void Channel::forward(Request request, std::shared_ptr<Responder> responder) {
  tunnel_->forward(std::move(request), std::move(responder));
}

// Callbacks are copied before they run, because they may destroy the channel.
void Channel::receive(std::string_view text) {
  if (closed_) return;
  const Result<Frame> frame = split_frame(text);
  if (!frame) return close(frame.error());
  if (Tunnel::carries(*frame)) {
    const Status handled = std::shared_ptr(tunnel_)->receive(*frame);
    if (!handled) close(handled.error());
    return;
  }
  Result<std::optional<Message>> message = decode(*frame);
  if (!message) return close(message.error());
  const auto received = callbacks_.received;
  if (*message) received(std::move(**message));
}

void Channel::close(const Error& why) {
  if (std::exchange(closed_, true)) return;
  tunnel_->close(why.within(fmt::format("lost the connection to {}", peer_address())));
  const auto closed = callbacks_.closed;
  closed(why);
}

}  // namespace berth::protocol
