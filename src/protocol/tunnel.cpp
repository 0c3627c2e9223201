#include "protocol/tunnel.hpp"

#include <utility>

namespace berth::protocol {
namespace {

// A larger answer goes in pieces, so that it neither holds up the link nor exceeds its limits.
constexpr size_t largest_whole_body = size_t{2} << 20;

// The caller sends the first three; the side that answers sends the rest.
enum class Step { request, more, cancel, response, begin, piece, end, abort };
BOOST_DESCRIBE_ENUM(Step, request, more, cancel, response, begin, piece, end, abort)

}  // namespace

struct Tunnel::Envelope {
  static constexpr std::string_view name = "call";
  uint64_t id = 0;  // Chosen by the caller.
  Step step = Step::request;
  std::string method;
  std::string target;
  int status = 0;
  Headers headers;
  bool own = false;  // The opposite of Request::relayed, so that a peer which does not say is not believed.
  std::string peer;
  BOOST_DESCRIBE_CLASS(Envelope, (), (id, step, method, target, status, headers, own, peer), (), ())
};

// A message of its own, so that a peer without two-way exchanges ignores it.
struct Tunnel::Input {
  static constexpr std::string_view name = "call-input";
  uint64_t id = 0;
  bool wanted = false;  // The side that answers asks for a piece. Otherwise this is the piece.
  BOOST_DESCRIBE_CLASS(Input, (), (id, wanted), (), ())
};

class Tunnel::RemoteResponder final : public Responder, public std::enable_shared_from_this<RemoteResponder> {
 public:
  RemoteResponder(std::weak_ptr<Tunnel> tunnel, uint64_t id, bool may_stream)
      : tunnel_(std::move(tunnel)), id_(id), may_stream_(may_stream) {}
  ~RemoteResponder() override { finish({.id = id_, .step = Step::abort}); }

  void send(Response response) override {
    if (may_stream_ && response.body.size() > largest_whole_body) {
      auto body = share(std::move(response.body));
      begin({response.status, std::move(response.headers)});
      return write_from(0, body);
    }
    finish({.id = id_,
            .step = Step::response,
            .status = response.status,
            .headers = std::move(response.headers)},
           response.body);
  }

  void begin(Response head) override {
    if (const auto tunnel = open_tunnel()) {
      tunnel->send(
          {.id = id_, .step = Step::begin, .status = head.status, .headers = std::move(head.headers)});
    }
  }

  void write(std::string piece, std::function<void()> more) override {
    if (const auto tunnel = open_tunnel()) {
      tunnel->incoming_[id_].more = std::move(more);
      tunnel->send({.id = id_, .step = Step::piece}, piece);
    }
  }

  void read(std::function<void(std::string)> received) override {
    if (const auto tunnel = open_tunnel()) {
      tunnel->incoming_[id_].received = std::move(received);
      if (tunnel->send_) tunnel->send_(make_frame(Input{.id = id_, .wanted = true}));
    }
  }

  void end() override { finish({.id = id_, .step = Step::end}); }
  void abort() override { finish({.id = id_, .step = Step::abort}); }

  void on_abandoned(std::function<void()> callback) override {
    if (const auto tunnel = open_tunnel()) tunnel->incoming_[id_].abandoned.swap(callback);
  }

 private:
  void write_from(size_t offset, const Ref<std::string>& body) {
    if (offset >= body->size()) return end();
    write(
        body->substr(offset, largest_whole_body),
        std::bind_front(&RemoteResponder::write_from, shared_from_this(), offset + largest_whole_body, body));
  }

  // Null once the exchange is over.
  std::shared_ptr<Tunnel> open_tunnel() const {
    auto tunnel = tunnel_.lock();
    return tunnel && tunnel->incoming_.contains(id_) ? tunnel : nullptr;
  }

  void finish(const Envelope& last, std::string_view payload = "") {
    if (const auto tunnel = open_tunnel()) {
      const auto callbacks = tunnel->incoming_.extract(id_);
      tunnel->send(last, payload);
    }
  }

  std::weak_ptr<Tunnel> tunnel_;
  uint64_t id_;
  bool may_stream_;  // The caller is a user's connection.
};

Tunnel::Tunnel(std::function<void(std::string)> send, Handler handler)
    : send_(std::move(send)), handler_(std::move(handler)) {}

bool Tunnel::carries(const Frame& frame) {
  return frame.name == Envelope::name || frame.name == Input::name;
}

void Tunnel::send(const Envelope& envelope, std::string_view payload) {
  if (send_) send_(make_frame(envelope, payload));
}

void Tunnel::forward(Request request, std::shared_ptr<Responder> responder) {
  if (!send_) return responder->send(error_response({ErrorKind::unavailable, "the connection is closed"}));
  const uint64_t id = ++last_id_;
  responder->on_abandoned([weak = weak_from_this(), id] {
    const auto self = weak.lock();
    if (self && self->outgoing_.extract(id)) self->send({.id = id, .step = Step::cancel});
  });
  outgoing_.emplace(id, Outgoing{std::move(responder)});
  send({.id = id,
        .step = Step::request,
        .method = std::move(request.method),
        .target = std::move(request.target),
        .headers = std::move(request.headers),
        .own = !request.relayed,
        .peer = std::move(request.peer)},
       request.body);
}

Status Tunnel::receive(const Frame& frame) {
  if (frame.name == Input::name) {
    const Result<Input> input = from_json<Input>(frame.header);
    if (!input) return input.error();
    input->wanted ? fetch_input(input->id) : deliver_input(input->id, frame.payload);
    return {};
  }
  Result<Envelope> envelope = from_json<Envelope>(frame.header);
  if (!envelope) return envelope.error();
  if (envelope->step <= Step::cancel) {
    serve(std::move(*envelope), frame.payload);
  } else {
    relay(std::move(*envelope), frame.payload);
  }
  return {};
}

void Tunnel::serve(Envelope envelope, std::string_view payload) {
  if (envelope.step == Step::request) {
    if (!incoming_.try_emplace(envelope.id).second) return;
    handler_({std::move(envelope.method), std::move(envelope.target), std::move(envelope.headers),
              std::string(payload), !envelope.own, std::move(envelope.peer)},
             std::make_shared<RemoteResponder>(weak_from_this(), envelope.id, !envelope.own));
    return;
  }
  const auto call = incoming_.find(envelope.id);
  if (call == incoming_.end()) return;
  const auto callback = envelope.step == Step::more ? std::exchange(call->second.more, nullptr)
                                                    : incoming_.extract(call).mapped().abandoned;
  if (callback) callback();
}

void Tunnel::relay(Envelope envelope, std::string_view payload) {
  const auto call = outgoing_.find(envelope.id);
  if (call == outgoing_.end()) return;
  const std::shared_ptr<Responder> responder = call->second.responder;
  const bool streaming = call->second.streaming;
  if (envelope.step == Step::begin && !streaming) {
    call->second.streaming = true;
    return responder->begin({envelope.status, std::move(envelope.headers)});
  }
  if (envelope.step == Step::piece && streaming) {
    return responder->write(std::string(payload), [weak = weak_from_this(), id = envelope.id] {
      if (const auto self = weak.lock()) self->send({.id = id, .step = Step::more});
    });
  }
  outgoing_.erase(call);
  if (envelope.step == Step::response && !streaming) {
    responder->send({envelope.status, std::move(envelope.headers), std::string(payload)});
  } else if (envelope.step == Step::end && streaming) {
    responder->end();
  } else {
    responder->abort();
  }
}

void Tunnel::fetch_input(uint64_t id) {
  const auto call = outgoing_.find(id);
  if (call == outgoing_.end() || !call->second.streaming) return;
  const std::shared_ptr<Responder> responder = call->second.responder;
  responder->read([weak = weak_from_this(), id](const std::string& piece) {
    const auto self = weak.lock();
    if (self && self->send_) self->send_(make_frame(Input{.id = id}, piece));
  });
}

void Tunnel::deliver_input(uint64_t id, std::string_view payload) {
  const auto call = incoming_.find(id);
  if (call == incoming_.end()) return;
  if (const auto received = std::exchange(call->second.received, nullptr)) received(std::string(payload));
}

void Tunnel::close(const Error& why) {
  send_ = nullptr;
  for (const auto& [id, call] : std::exchange(outgoing_, {})) {
    if (call.streaming) {
      call.responder->abort();
    } else {
      call.responder->send(error_response({ErrorKind::unavailable, why.message}));
    }
  }
  for (const auto& [id, call] : std::exchange(incoming_, {})) {
    if (call.abandoned) call.abandoned();
  }
}

}  // namespace berth::protocol
