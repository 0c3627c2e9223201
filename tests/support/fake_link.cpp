#include "support/fake_link.hpp"

#include <deque>
#include <optional>

namespace berth::testing {
namespace {

// One direction. An empty entry stands for the close.
struct Inbox {
  std::deque<std::optional<std::string>> waiting;
  std::optional<Link::Callbacks> callbacks;
};

void deliver_later(Executor& executor, const std::shared_ptr<Inbox>& inbox) {
  executor.post([inbox] {
    while (inbox->callbacks && !inbox->waiting.empty()) {
      const Link::Callbacks callbacks = *inbox->callbacks;
      std::optional<std::string> message = std::move(inbox->waiting.front());
      inbox->waiting.pop_front();
      if (message) {
        callbacks.received(std::move(*message));
      } else {
        callbacks.closed({ErrorKind::unavailable, "the peer closed the connection"});
      }
    }
  });
}

class FakeLink final : public Link {
 public:
  FakeLink(Executor& executor, std::shared_ptr<Inbox> own, std::shared_ptr<Inbox> peer)
      : executor_(executor), own_(std::move(own)), peer_(std::move(peer)) {}

  ~FakeLink() override {
    own_->callbacks.reset();
    peer_->waiting.emplace_back();
    deliver_later(executor_, peer_);
  }

  void start(Callbacks callbacks) override {
    own_->callbacks = std::move(callbacks);
    deliver_later(executor_, own_);
  }

  void send(std::string message) override {
    peer_->waiting.emplace_back(std::move(message));
    deliver_later(executor_, peer_);
  }

  std::string peer_address() const override { return "127.0.0.1:1"; }

 private:
  Executor& executor_;
  std::shared_ptr<Inbox> own_;
  std::shared_ptr<Inbox> peer_;
};

}  // namespace

std::pair<std::unique_ptr<Link>, std::unique_ptr<Link>> make_link_pair(Executor& executor) {
  const auto left = std::make_shared<Inbox>();
  const auto right = std::make_shared<Inbox>();
  return {std::make_unique<FakeLink>(executor, left, right),
          std::make_unique<FakeLink>(executor, right, left)};
}

Subscription FakeDialer::dial(const std::string& address,
                              std::function<void(Result<std::unique_ptr<Link>>)> done) {
  return executor_.after(0s, [this, address, done = std::move(done)] {
    if (!accept) return done(make_error(ErrorKind::unavailable, "{} refused the connection", address));
    auto [ours, theirs] = make_link_pair(executor_);
    accept(std::move(theirs));
    done(std::move(ours));
  });
}

}  // namespace berth::testing
