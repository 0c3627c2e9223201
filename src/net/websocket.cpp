#include "net/websocket.hpp"

#include <algorithm>
#include <list>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/beast/core/buffers_range.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "base/text.hpp"

namespace berth::net {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace websocket = beast::websocket;
using Code = beast::error_code;

// What an idle link holds for its next message, and what it goes on with. From there it doubles as bytes
// arrive, whatever size is claimed.
constexpr size_t first_read_bytes = 256;
constexpr size_t second_read_bytes = 8192;
// For the last messages of a link that its owner has let go, such as the reason for a refusal.
constexpr Duration farewell_time = 2s;

// Shows a Stream to Beast, which is thus compiled once for every kind of stream.
class BeastStream {
 public:
  using executor_type = asio::io_context::executor_type;

  BeastStream(EventLoop& loop, std::unique_ptr<Stream> stream)
      : executor_(loop.context().get_executor()), stream_(std::move(stream)) {}

  executor_type get_executor() const { return executor_; }
  Stream& stream() const { return *stream_; }

  template <class Buffers, class Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    std::span<char> space;
    for (const asio::mutable_buffer buffer : beast::buffers_range_ref(buffers)) {
      if (space.empty()) space = {static_cast<char*>(buffer.data()), buffer.size()};
    }
    stream_->read_some(space, to_done(std::forward<Handler>(handler), !space.empty()));
  }

  template <class Buffers, class Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    Stream::Pieces pieces;
    size_t count = 0;
    for (const asio::const_buffer buffer : beast::buffers_range_ref(buffers)) {
      if (count == pieces.size() || buffer.size() == 0) continue;
      pieces[count++] = {static_cast<const char*>(buffer.data()), buffer.size()};
    }
    stream_->write_some(pieces, to_done(std::forward<Handler>(handler), false));
  }

  friend void beast_close_socket(BeastStream& self) { self.stream_->close(); }

  template <class Handler>
  friend void async_teardown(beast::role_type, BeastStream& self, Handler&& handler) {
    self.stream_->close();
    asio::post(self.executor_, beast::bind_front_handler(std::forward<Handler>(handler), Code()));
  }

 private:
  // Beast's handlers cannot be copied, which std::function demands.
  template <class Handler>
  static Stream::Done to_done(Handler&& handler, bool nothing_means_end) {
    auto held = std::make_shared<std::decay_t<Handler>>(std::forward<Handler>(handler));
    return [held = std::move(held), nothing_means_end](std::error_code error, size_t bytes) {
      // An error of TLS keeps its own category, which has the words for it.
      const bool is_errno = !error || error.category() == std::generic_category();
      Code code = is_errno ? Code(error.value(), boost::system::system_category()) : Code(error);
      if (!error && bytes == 0 && nothing_means_end) code = asio::error::eof;
      std::move (*held)(code, bytes);
    };
  }

  executor_type executor_;
  std::unique_ptr<Stream> stream_;
};

Error describe(const Code& error) {
  if (error == asio::error::eof || error == websocket::error::closed ||
      error == beast::http::error::end_of_stream) {
    return {ErrorKind::unavailable, "the other side closed the connection"};
  }
  if (error == websocket::error::message_too_big) {
    return {ErrorKind::too_large, "the other side sent a message over the size limit"};
  }
  if (error == websocket::error::upgrade_declined) {
    return {ErrorKind::unavailable,
            "it answers, but not as a Berth server's RPC port, or it requires tls.rpc"};
  }
  const bool is_errno = error.category() == boost::system::system_category();
  return {ErrorKind::unavailable, is_errno ? to_lower(error.message()) : error.message()};
}

// Shared by the Link and the operations under way, since those outlast it.
class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(EventLoop& loop, std::unique_ptr<Stream> stream, const LinkLimits& limits)
      : loop_(loop), socket_(loop, std::move(stream)), limits_(limits) {
    socket_.binary(true);
    socket_.auto_fragment(false);
    socket_.read_message_max(limits.message_bytes);
  }

  void accept(const MessageHead& head, std::function<void(Code)> done) {
    websocket::request_type request(beast::http::verb::get, head.target, head.http_1_0 ? 10 : 11);
    for (const auto& [name, value] : head.headers) {
      request.insert(name, value);
    }
    socket_.async_accept(request, std::move(done));
  }

  void request(const std::string& host, const std::string& path, std::function<void(Code)> done) {
    socket_.async_handshake(host, path, std::move(done));
  }

  void start(Link::Callbacks callbacks) {
    callbacks_ = std::make_shared<const Link::Callbacks>(std::move(callbacks));
    // After a failure this read fails too, and so reports it.
    read();
  }

  void send(std::string message) {
    if (failure_) return;
    if (message.size() > limits_.message_bytes) {
      return fail(make_error(ErrorKind::too_large, "a message of {} bytes exceeds the limit of {}",
                             message.size(), limits_.message_bytes));
    }
    queued_bytes_ += cost_of(message);
    if (queued_bytes_ > limits_.queued_bytes) {
      return fail(make_error(ErrorKind::unavailable, "the other side has fallen more than {} bytes behind",
                             limits_.queued_bytes));
    }
    queue_.push_back(std::move(message));
    if (queue_.size() == 1) write();
  }

  void release() {
    released_ = true;
    callbacks_ = nullptr;
    if (queue_.empty() || failure_) return close();
    farewell_ = loop_.after(farewell_time, [this] { close(); });
  }

  void close() { socket_.next_layer().stream().close(); }
  const HostPort& peer() const { return socket_.next_layer().stream().peer(); }

 private:
  static size_t cost_of(const std::string& message) { return message.size() + sizeof(std::string); }

  void read() {
    if (filled_ == incoming_.size())
      incoming_.resize(filled_ == 0 ? first_read_bytes : std::max(second_read_bytes, filled_ * 2));
    socket_.async_read_some(asio::mutable_buffer(incoming_.data(), incoming_.size()) + filled_,
                            beast::bind_front_handler(&Session::on_read, shared_from_this()));
  }

  void on_read(Code error, size_t bytes) {
    if (error) fail(describe(error));
    if (!failure_ && !socket_.got_binary()) fail(invalid("the other side sent a text message"));
    if (failure_) {
      const auto callbacks = std::exchange(callbacks_, nullptr);
      if (callbacks && callbacks->closed) callbacks->closed(*failure_);
      return;
    }

    filled_ += bytes;
    if (!socket_.is_message_done()) return read();
    std::string message = std::exchange(incoming_, {});
    message.resize(std::exchange(filled_, 0));
    read();
    // A copy, because the callback may destroy the link.
    if (const auto callbacks = callbacks_) callbacks->received(std::move(message));
  }

  void write() {
    socket_.async_write(asio::const_buffer(queue_.front().data(), queue_.front().size()),
                        beast::bind_front_handler(&Session::on_written, shared_from_this()));
  }

  void on_written(Code error, size_t /*bytes*/) {
    // The reader learns of it too, after it has delivered what the peer sent before.
    if (error || failure_) return;
    queued_bytes_ -= cost_of(queue_.front());
    queue_.pop_front();
    if (!queue_.empty()) return write();
    if (released_) close();
  }

  // Closing ends the read that is always under way, whose completion tells the owner.
  void fail(Error why) {
    if (!failure_) failure_ = std::move(why);
    close();
  }

  EventLoop& loop_;
  websocket::stream<BeastStream, false> socket_;
  LinkLimits limits_;
  std::shared_ptr<const Link::Callbacks> callbacks_;
  std::string incoming_;
  size_t filled_ = 0;
  std::list<std::string> queue_;
  size_t queued_bytes_ = 0;
  std::optional<Error> failure_;
  bool released_ = false;
  Subscription farewell_;
};

class WebSocketLink final : public Link {
 public:
  explicit WebSocketLink(std::shared_ptr<Session> session) : session_(std::move(session)) {}
  ~WebSocketLink() override { session_->release(); }

  void start(Callbacks callbacks) override { session_->start(std::move(callbacks)); }
  void send(std::string message) override { session_->send(std::move(message)); }
  std::string peer_address() const override { return to_string(session_->peer()); }

 private:
  std::shared_ptr<Session> session_;
};

// Ends once, by completing or by being cancelled.
struct Handshake {
  std::shared_ptr<Session> session;
  LinkOpened done;

  void complete(Code error) {
    const LinkOpened report = std::exchange(done, nullptr);
    if (!report) return;
    if (error) return report(describe(error));
    report(std::make_unique<WebSocketLink>(std::move(session)));
  }

  void cancel() {
    if (std::exchange(done, nullptr)) session->close();
  }
};

}  // namespace

Subscription accept_websocket(EventLoop& loop, std::unique_ptr<Stream> stream, const MessageHead& request,
                              const LinkLimits& limits, LinkOpened done) {
  const auto session = std::make_shared<Session>(loop, std::move(stream), limits);
  const auto handshake = std::make_shared<Handshake>(session, std::move(done));
  session->accept(request, std::bind_front(&Handshake::complete, handshake));
  return Subscription(std::bind_front(&Handshake::cancel, handshake));
}

Subscription request_websocket(EventLoop& loop, std::unique_ptr<Stream> stream, const std::string& host,
                               const std::string& path, const LinkLimits& limits, LinkOpened done) {
  const auto session = std::make_shared<Session>(loop, std::move(stream), limits);
  const auto handshake = std::make_shared<Handshake>(session, std::move(done));
  session->request(host, path, std::bind_front(&Handshake::complete, handshake));
  return Subscription(std::bind_front(&Handshake::cancel, handshake));
}

}  // namespace berth::net
