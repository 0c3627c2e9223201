#include "net/doors.hpp"

#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "base/log.hpp"
#include "net/http_syntax.hpp"
#include "net/stream_layer.hpp"

namespace berth::net {
namespace {

// The first byte of a TLS handshake, and of no HTTP request.
constexpr char handshake_record = 0x16;

// Says each thing once a minute, and only so many things, since strangers decide how often they knock.
class RefusalLog {
 public:
  RefusalLog(EventLoop& loop, std::string port_name) : loop_(loop), port_name_(std::move(port_name)) {}

  void add(const HostPort& peer, std::string_view why) {
    constexpr size_t most_in_a_minute = 20;
    if (loop_.now() >= forget_at_) {
      said_.clear();
      forget_at_ = loop_.now() + 1min;
    }
    const std::string line =
        fmt::format("refused a connection from {} to the {} port: {}", peer.host, port_name_, why);
    if (said_.size() < most_in_a_minute && said_.insert(line).second) log::warn("{}", line);
  }

 private:
  EventLoop& loop_;
  std::string port_name_;
  std::set<std::string> said_;
  Instant forget_at_;
};

// Gives back the byte that was read to tell TLS from plain text.
class PeekedStream final : public StreamLayer {
 public:
  PeekedStream(EventLoop& loop, std::unique_ptr<Stream> beneath, char first)
      : StreamLayer(std::move(beneath)), loop_(loop), first_(first) {}

  void read_some(std::span<char> buffer, Done done) override {
    if (!first_ || buffer.empty()) return StreamLayer::read_some(buffer, std::move(done));
    buffer[0] = *std::exchange(first_, std::nullopt);
    loop_.post([done = std::move(done)] { done({}, 1); });
  }

 private:
  EventLoop& loop_;
  std::optional<char> first_;
};

// Lets several owners reach one stream, and leaves the closing to the others.
class BorrowedStream final : public Stream {
 public:
  explicit BorrowedStream(std::shared_ptr<Stream> stream) : stream_(std::move(stream)) {}

  void read_some(std::span<char> buffer, Done done) override { stream_->read_some(buffer, std::move(done)); }
  void write_some(const Pieces& pieces, Done done) override { stream_->write_some(pieces, std::move(done)); }
  void finish_sending() override { stream_->finish_sending(); }
  void close() override {}
  void break_off() override {}
  const HostPort& peer() const override { return stream_->peer(); }

 private:
  std::shared_ptr<Stream> stream_;
};

struct TlsEntrance {
  EventLoop& loop;
  TlsDoor rules;
  RefusalLog refusals;
};

// One accepted connection, until it is admitted or has read why it is not.
class Admission : public std::enable_shared_from_this<Admission> {
 public:
  Admission(std::shared_ptr<TlsEntrance> entrance, std::unique_ptr<Stream> socket)
      : entrance_(std::move(entrance)), socket_(std::move(socket)) {}

  void start() {
    deadline_ = entrance_->loop.after(entrance_->rules.handshake_time,
                                      [self = shared_from_this()] { self->close(); });
    socket_->read_some({&first_, 1}, std::bind_front(&Admission::on_first_byte, shared_from_this()));
  }

  Stream& socket() const { return *socket_; }
  // Null until the connection is admitted.
  Stream* admitted() const { return admitted_.get(); }

  // Runs `operation` once the connection is admitted, or else `done` with an error.
  void defer(std::function<void(Stream&, Stream::Done)> operation, Stream::Done done) {
    waiting_.push_back({std::move(operation), std::move(done)});
    if (is_closed_) close();
  }

  void close() {
    is_closed_ = true;
    deadline_ = {};
    handshake_ = {};
    if (admitted_) admitted_->close();
    socket_->close();
    for (Waiting& waiting : std::exchange(waiting_, {})) {
      entrance_->loop.post(
          [done = std::move(waiting.done)] { done(std::make_error_code(std::errc::connection_aborted), 0); });
    }
  }

 private:
  struct Waiting {
    std::function<void(Stream&, Stream::Done)> operation;
    Stream::Done done;
  };

  void on_first_byte(std::error_code error, size_t bytes) {
    // One that only connects, as a TCP check does, is worth no line in the log.
    if (is_closed_ || error || bytes == 0) return close();
    const TlsDoor& rules = entrance_->rules;
    auto stream =
        std::make_unique<PeekedStream>(entrance_->loop, std::make_unique<BorrowedStream>(socket_), first_);
    if (first_ == handshake_record) {
      handshake_ = rules.server()->accept(entrance_->loop, std::move(stream),
                                          std::bind_front(&Admission::conclude, shared_from_this()));
    } else if (rules.admits_plain) {
      conclude(std::move(stream));
    } else {
      // It is short enough for the first write on a connection to take all of it.
      reply_ = refusal(400, rules.plain_refusal);
      socket_->write_some({reply_}, [self = shared_from_this()](std::error_code, size_t) {
        self->conclude(invalid("it does not use TLS"));
      });
    }
  }

  void conclude(Result<std::unique_ptr<Stream>> stream) {
    if (is_closed_) return;
    handshake_ = {};
    if (!stream) {
      entrance_->refusals.add(socket_->peer(), stream.error().message);
      socket_->finish_sending();
      return discard_input();
    }
    deadline_ = {};
    admitted_ = std::move(*stream);
    for (Waiting& waiting : std::exchange(waiting_, {})) {
      waiting.operation(*admitted_, std::move(waiting.done));
    }
  }

  // Closing with unread input would reset the connection, and the caller might never read the reason.
  void discard_input() {
    discarded_.resize(large_read_bytes / 4);
    socket_->read_some(discarded_, [self = shared_from_this()](std::error_code error, size_t bytes) {
      error || bytes == 0 ? self->close() : self->discard_input();
    });
  }

  std::shared_ptr<TlsEntrance> entrance_;
  std::shared_ptr<Stream> socket_;
  std::unique_ptr<Stream> admitted_;
  std::vector<Waiting> waiting_;
  char first_ = 0;
  std::string reply_;
  std::vector<char> discarded_;
  bool is_closed_ = false;
  Subscription deadline_;
  Subscription handshake_;
};

class AdmittedStream final : public Stream {
 public:
  explicit AdmittedStream(std::shared_ptr<Admission> admission) : admission_(std::move(admission)) {}
  ~AdmittedStream() override { close(); }

  void read_some(std::span<char> buffer, Done done) override {
    if (Stream* stream = admission_->admitted()) return stream->read_some(buffer, std::move(done));
    admission_->defer([buffer](Stream& stream, Done then) { stream.read_some(buffer, std::move(then)); },
                      std::move(done));
  }

  void write_some(const Pieces& pieces, Done done) override {
    if (Stream* stream = admission_->admitted()) return stream->write_some(pieces, std::move(done));
    admission_->defer([pieces](Stream& stream, Done then) { stream.write_some(pieces, std::move(then)); },
                      std::move(done));
  }

  void finish_sending() override {
    Stream* const stream = admission_->admitted();
    stream != nullptr ? stream->finish_sending() : close();
  }

  void close() override { admission_->close(); }

  void break_off() override {
    admission_->socket().break_off();
    close();
  }

  const HostPort& peer() const override { return admission_->socket().peer(); }

 private:
  std::shared_ptr<Admission> admission_;
};

using ConnectionCounts = std::map<std::string, size_t>;

class CountedStream final : public StreamLayer {
 public:
  CountedStream(std::unique_ptr<Stream> beneath, std::shared_ptr<ConnectionCounts> counts)
      : StreamLayer(std::move(beneath)), counts_(std::move(counts)) {
    ++(*counts_)[StreamLayer::peer().host];
  }
  ~CountedStream() override {
    const auto count = counts_->find(StreamLayer::peer().host);
    if (--count->second == 0) counts_->erase(count);
  }

 private:
  std::shared_ptr<ConnectionCounts> counts_;
};

}  // namespace

Door tls_door(EventLoop& loop, TlsDoor rules) {
  RefusalLog refusals(loop, rules.port_name);
  return [entrance = std::make_shared<TlsEntrance>(TlsEntrance{loop, std::move(rules), std::move(refusals)})](
             std::unique_ptr<Stream> socket) -> std::unique_ptr<Stream> {
    const auto admission = std::make_shared<Admission>(entrance, std::move(socket));
    admission->start();
    return std::make_unique<AdmittedStream>(admission);
  };
}

Door limiting_door(size_t limit, std::string port_name, EventLoop& loop, Door next) {
  return [limit, next = std::move(next), counts = std::make_shared<ConnectionCounts>(),
          refusals = std::make_shared<RefusalLog>(loop, std::move(port_name))](
             std::unique_ptr<Stream> socket) -> std::unique_ptr<Stream> {
    if (const auto count = counts->find(socket->peer().host);
        count != counts->end() && count->second >= limit) {
      refusals->add(socket->peer(), fmt::format("that address has its limit of {} connections", limit));
      return nullptr;
    }
    socket = std::make_unique<CountedStream>(std::move(socket), counts);
    return next ? next(std::move(socket)) : std::move(socket);
  };
}

}  // namespace berth::net
