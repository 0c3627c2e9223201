#include "network.hpp"

#include <deque>

#include "single_answer.hpp"

namespace berth::sim {
namespace {

constexpr Duration handshake_time = 1ms;
constexpr Duration dial_patience = 2s;

std::string host_in(const std::string& address) {
  return address.substr(0, address.find(':'));
}

}  // namespace

// One direction of a connection.
struct Network::Pipe {
  Endpoint from;
  Endpoint to;
  uint64_t senders_boot = 0;
  std::weak_ptr<const void> readers_life = to.process.life();
  std::deque<std::optional<std::string>> messages;  // An empty one stands for the close.
  std::optional<Link::Callbacks> callbacks;
  bool is_busy = false;  // Its first message is on its way, or has met a block.
  Subscription arrival;
};

class Network::Connection final : public Link {
 public:
  Connection(Network& network, std::shared_ptr<Pipe> in, std::shared_ptr<Pipe> out)
      : network_(network), in_(std::move(in)), out_(std::move(out)) {}

  // The kernel closes it even for a process that was killed.
  ~Connection() override {
    in_->callbacks.reset();
    out_->messages.emplace_back();
    send_next(out_);
  }

  void start(Callbacks callbacks) override {
    in_->callbacks = std::move(callbacks);
    send_next(in_);
  }

  void send(std::string message) override {
    if (in_->readers_life.expired()) return;
    out_->messages.emplace_back(std::move(message));
    send_next(out_);
  }

  std::string peer_address() const override { return out_->to.host + ":1"; }

 private:
  void send_next(const std::shared_ptr<Pipe>& pipe) const {
    if (pipe->is_busy || !pipe->callbacks || pipe->messages.empty()) return;
    network_.carry(pipe, network_.delay(pipe->from.host, pipe->to.host));
  }

  Network& network_;
  std::shared_ptr<Pipe> in_;
  std::shared_ptr<Pipe> out_;
};

class Network::HostDialer final : public Dialer {
 public:
  HostDialer(Network& network, Endpoint caller) : network_(network), caller_(std::move(caller)) {}

  Subscription dial(const std::string& address,
                    std::function<void(Result<std::unique_ptr<Link>>)> done) override {
    return network_.dial(caller_, address, std::move(done));
  }

 private:
  Network& network_;
  Endpoint caller_;
};

void Network::listen(const std::string& address, const Endpoint& at, Accept accept) {
  listeners_.erase(address);
  listeners_.emplace(address, Listener{at, at.process.life(), std::move(accept)});
}

void Network::serve(const std::string& address, const Endpoint& at, Handler handler) {
  listeners_.erase(address);
  listeners_.emplace(address, Listener{at, at.process.life(), nullptr, std::move(handler)});
}

const Network::Listener* Network::find(const std::string& address) const {
  const auto found = listeners_.find(address);
  return found == listeners_.end() || found->second.life.expired() ? nullptr : &found->second;
}

std::unique_ptr<Dialer> Network::dialer_for(const Endpoint& caller) {
  return std::make_unique<HostDialer>(*this, caller);
}

Subscription Network::dial(const Endpoint& caller, const std::string& address,
                           std::function<void(Result<std::unique_ptr<Link>>)> done) {
  const std::string host = host_in(address);
  const Duration time = handshake_time + delay(caller.host, host);
  const Listener* awaited = find(address);
  if (!connects(caller.host, host) || time > dial_patience || (awaited && awaited->at.process.is_paused()))
    return caller.process.after(dial_patience, [done = std::move(done)] { done(failure("no route")); });

  return caller.process.after(time, [this, caller, address, done = std::move(done)] {
    const Listener* listener = find(address);
    if (listener == nullptr) return done(failure("connection refused"));
    const Endpoint& callee = listener->at;
    const auto there = std::make_shared<Pipe>(Pipe{caller, callee, hosts_[caller.host].boots});
    const auto back = std::make_shared<Pipe>(Pipe{callee, caller, hosts_[callee.host].boots});
    const auto far_end = std::make_shared<std::unique_ptr<Link>>(new Connection(*this, there, back));
    callee.process.post([accept = listener->accept, far_end] { accept(std::move(*far_end)); });
    done(std::make_unique<Connection>(*this, back, there));
  });
}

void Network::carry(const std::shared_ptr<Pipe>& pipe, Duration delay) {
  pipe->is_busy = true;
  if (!pipe->readers_life.expired())
    pipe->arrival = pipe->to.process.after(delay, [this, pipe] { deliver(pipe); });
}

// One message at a time, so that a fault can come between any two.
void Network::deliver(const std::shared_ptr<Pipe>& pipe) {
  if (!pipe->callbacks || hosts_[pipe->from.host].boots != pipe->senders_boot) return;
  if (!carries(pipe->from.host, pipe->to.host)) return stalled_.push_back(pipe);
  std::optional<std::string> message = std::move(pipe->messages.front());
  pipe->messages.pop_front();
  pipe->is_busy = false;
  if (!pipe->messages.empty()) carry(pipe, 0s);
  const Link::Callbacks callbacks = *pipe->callbacks;
  message ? callbacks.received(*std::move(message))
          : callbacks.closed({ErrorKind::unavailable, "the peer closed the connection"});
}

Subscription Network::ask(const Endpoint& caller, const std::string& address, Request request,
                          Duration timeout, std::function<void(Result<Response>)> done) {
  struct Exchange {
    std::function<void(Result<Response>)> done;
    Subscription timeout;
    Subscription answer;
  };
  const auto exchange = std::make_shared<Exchange>(Exchange{std::move(done)});
  const auto finish = [weak = std::weak_ptr(exchange)](const Result<Response>& outcome) {
    const auto open = weak.lock();
    if (open && open->done) std::exchange(open->done, nullptr)(outcome);
  };
  exchange->timeout = caller.process.after(timeout, std::bind_front(finish, failure("no answer")));

  const std::string host = host_in(address);
  const Listener* listener = find(address);
  if (listener != nullptr && connects(caller.host, host)) {
    const auto reply = [=, this, weak = std::weak_ptr(exchange), life = listener->life](Response response) {
      const auto open = weak.lock();
      if (!open || life.expired() || !carries(host, caller.host)) return;
      open->answer = caller.process.after(handshake_time + delay(host, caller.host),
                                          std::bind_front(finish, std::move(response)));
    };
    const auto arrival = std::make_shared<Subscription>();
    *arrival = listener->at.process.after(
        delay(caller.host, host), [arrival, handler = listener->handler, request = std::move(request),
                                   reply] { handler(request, std::make_shared<SingleAnswer>(reply)); });
  }
  return Subscription([exchange]() mutable { exchange->done = nullptr; });
}

void Network::block_both_ways(const std::string& one, const std::string& other) {
  block(one, other);
  block(other, one);
}

void Network::unblock(const std::string& host) {
  hosts_[host].is_isolated = false;
  std::erase_if(blocked_, [&](const auto& path) { return path.first == host || path.second == host; });
  for (const std::weak_ptr<Pipe>& weak : std::exchange(stalled_, {})) {
    const std::shared_ptr<Pipe> pipe = weak.lock();
    if (!pipe) continue;
    if (!carries(pipe->from.host, pipe->to.host)) {
      stalled_.push_back(pipe);
    } else if (const std::optional<Duration> pause = retransmission()) {
      carry(pipe, *pause);
    }
  }
}

void Network::power_off(const std::string& host) {
  hosts_[host].is_on = false;
  ++hosts_[host].boots;
}

bool Network::carries(const std::string& from, const std::string& to) const {
  const auto host = [this](const std::string& name) {
    const auto found = hosts_.find(name);
    return found == hosts_.end() ? Host() : found->second;
  };
  const Host receiver = host(to);
  if (!receiver.is_on || from == to) return receiver.is_on;
  return !receiver.is_isolated && !host(from).is_isolated && !blocked_.contains({from, to});
}

bool Network::connects(const std::string& one, const std::string& other) const {
  return carries(one, other) && carries(other, one);
}

}  // namespace berth::sim
