#include "net/async_http.hpp"

#include <algorithm>
#include <list>
#include <system_error>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "net/http_syntax.hpp"
#include "net/relay.hpp"
#include "net/tcp.hpp"

namespace berth::net {
namespace {

constexpr uint16_t default_https_port = 443;

Error unavailable(std::string message) {
  return {ErrorKind::unavailable, std::move(message)};
}

std::string framing(const Request& request, HttpSends sends) {
  if (sends == HttpSends::body) return "Transfer-Encoding: chunked\r\n\r\n";
  return (sends == HttpSends::bytes ? "Connection: Upgrade\r\n" : "") + length_header(request) + "\r\n";
}

// The stream's operations keep it alive, since they use its buffers.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(EventLoop& loop, std::string server, const CallLimits& limits, HttpCallbacks callbacks,
           HttpSends sends)
      : loop_(loop),
        server_(std::move(server)),
        limits_(limits),
        callbacks_(std::move(callbacks)),
        sends_(sends) {}

  void gather_any_answer() { gathers_ = true; }

  void start(const BaseUrl& url, const std::shared_ptr<const TlsClient>& tls, Request request) {
    const Result<std::string> head = request_head(url, request);
    if (!head) {
      step_ = loop_.after(0s, [this, why = head.error()] { finish(why); });
      return;
    }
    output_.push_back(*head + framing(request, sends_));
    enqueue(output_, std::move(request.body), sends_ == HttpSends::body);
    reads_ = request.method == "HEAD" ? HttpParser::Reads::reply_to_head : HttpParser::Reads::reply;
    parser_.emplace(reads_, max_reply_head_bytes);

    total_deadline_ = deadline(limits_.total_time, "the answer was not complete within");
    head_deadline_ = deadline(limits_.head_time, "no answer within");
    silence_deadline_ = loop_.after(limits_.connect_time, [this] {
      on_connected(unavailable("no answer within " + format_duration(limits_.connect_time)));
    });
    auto connected = [this, tls, host = url.server.host](Result<std::unique_ptr<Stream>> stream) {
      if (!stream || !tls) return on_connected(std::move(stream));
      step_ = tls->secure(loop_, std::move(*stream), host, std::bind_front(&Exchange::on_connected, this));
    };
    step_ = url.socket_path.empty() ? connect_tcp(loop_, url.server, std::move(connected))
                                    : connect_unix(loop_, url.socket_path, std::move(connected));
  }

  void write(std::string piece, std::function<void()> more) {
    BERTH_ASSERT(sends_ != HttpSends::nothing);
    if (closed_) return;
    more_ = std::move(more);
    const bool early = sends_ == HttpSends::bytes && !streaming_;
    if (!finishing_) enqueue(early ? held_ : output_, std::move(piece), sends_ == HttpSends::body);
    flush();
  }

  void finish_sending() {
    if (closed_ || sends_ == HttpSends::nothing || std::exchange(finishing_, true)) return;
    if (sends_ == HttpSends::body) output_.emplace_back("0\r\n\r\n");
    flush();
  }

  void close() {
    closed_ = true;
    step_ = {};
    total_deadline_ = {};
    head_deadline_ = {};
    silence_deadline_ = {};
    if (stream_) stream_->close();
    const auto more = std::exchange(more_, nullptr);
    const auto callbacks = std::exchange(callbacks_, {});
  }

 private:
  Subscription deadline(Duration limit, std::string_view problem) {
    if (limit == Duration::max()) return {};
    return loop_.after(limit, [this, limit, problem] {
      fail(unavailable(fmt::format("{} {}", problem, format_duration(limit))));
    });
  }

  void watch_silence() {
    const bool awaits_caller = sends_ == HttpSends::body && !finishing_ && output_.empty();
    silence_deadline_ =
        reading_ && !awaits_caller ? deadline(limits_.silence_time, "nothing came for") : Subscription();
  }

  void on_connected(Result<std::unique_ptr<Stream>> stream) {
    if (!stream) return finish(stream.error().within("cannot connect to " + server_));
    stream_ = std::move(*stream);
    flush();
    read();
  }

  static void enqueue(std::list<std::string>& queue, std::string bytes, bool as_chunk) {
    if (bytes.empty()) return;
    if (as_chunk) queue.push_back(fmt::format("{:x}\r\n", bytes.size()));
    queue.push_back(std::move(bytes));
    if (as_chunk) queue.emplace_back("\r\n");
  }

  // With nothing queued this is a write of no bytes, which still leads to on_drained().
  void flush() {
    if (!stream_ || writing_) return;
    if (write_failed_) output_.clear();
    Stream::Pieces pieces;
    std::copy_n(output_.begin(), std::min(output_.size(), pieces.size()), pieces.begin());
    if (!output_.empty()) pieces.front().remove_prefix(output_offset_);
    writing_ = true;
    stream_->write_some(pieces, std::bind_front(&Exchange::on_written, shared_from_this()));
    watch_silence();
  }

  // A failure is left for the read to report: the server may have answered before it closed.
  void on_written(std::error_code error, size_t bytes) {
    writing_ = false;
    if (closed_) return;
    if (error) write_failed_ = true;
    if (write_failed_) output_.clear();
    output_offset_ += bytes;
    while (!output_.empty() && output_offset_ >= output_.front().size()) {
      output_offset_ -= output_.front().size();
      output_.pop_front();
    }
    output_.empty() ? on_drained() : flush();
  }

  void on_drained() {
    watch_silence();
    if (sends_ == HttpSends::bytes) {
      if (!streaming_) return;
      if (finishing_ && !std::exchange(half_closed_, true)) stream_->finish_sending();
    }
    if (more_) std::exchange(more_, nullptr)();
  }

  void read() {
    reading_ = true;
    watch_silence();
    stream_->read_some(buffer_, std::bind_front(&Exchange::on_read, shared_from_this()));
  }

  void on_read(std::error_code error, size_t bytes) {
    reading_ = false;
    if (closed_) return;
    watch_silence();
    // A Unix socket reports a reset, after all of its data, if the server left some of ours unread.
    if (taken_over() && error == std::errc::connection_reset && stream_->peer().port == 0) error = {};
    if (error) return broke_off(to_lower(error.message()));
    if (bytes == 0) {
      if (taken_over() || parser_->finish()) return finish(std::move(response_));
      return broke_off("the server closed the connection");
    }
    input_.append(buffer_.data(), bytes);
    if (bytes == buffer_.size()) buffer_.resize(large_read_bytes);
    has_head_ ? parse_body() : parse_head();
  }

  void parse_head() {
    while (true) {
      if (const Status status = parser_->consume(input_, response_.body); !status)
        return fail(status.error());
      if (!parser_->has_head()) return read();
      response_.status = parser_->head().status;
      if (response_.status / 100 != 1 || taken_over()) break;
      if (++interim_replies_ > max_interim_replies) return fail(failure("it sends only interim replies"));
      parser_.emplace(reads_, max_reply_head_bytes);
    }
    has_head_ = true;
    head_deadline_ = {};
    response_.headers = std::move(parser_->head().headers);
    streaming_ = (response_.status / 100 == 2 || taken_over()) && !gathers_;
    if (streaming_) {
      output_.splice(output_.end(), held_);
      flush();
      if (const auto began = callbacks_.began) began(response_);
      if (closed_) return;
    }
    parse_body();
  }

  void parse_body() {
    if (taken_over()) {
      response_.body = std::exchange(input_, {});
    } else if (const Status status = parser_->consume(input_, response_.body); !status) {
      return fail(status.error());
    }
    if (streaming_ && !callbacks_.piece) response_.body.clear();
    if (streaming_ && !response_.body.empty()) return deliver(std::exchange(response_.body, {}));
    if (response_.body.size() > limits_.body_bytes) {
      return fail(
          make_error(ErrorKind::too_large, "the answer exceeds the limit of {} bytes", limits_.body_bytes));
    }
    go_on();
  }

  void deliver(std::string bytes) {
    delivering_ = true;
    const auto piece = callbacks_.piece;
    piece(std::move(bytes), [weak = weak_from_this()] {
      const auto self = weak.lock();
      if (!self || self->closed_ || !std::exchange(self->delivering_, false)) return;
      self->loop_.post([self] {
        if (!self->closed_) self->go_on();
      });
    });
  }

  void go_on() { !taken_over() && parser_->is_done() ? finish(std::move(response_)) : read(); }

  bool taken_over() const { return sends_ == HttpSends::bytes && response_.status == 101; }

  void broke_off(std::string cause) {
    fail(unavailable(std::move(cause)).within(has_head_ ? "the answer was cut off" : "no answer"));
  }

  void fail(const Error& why) { finish(why.within(server_)); }

  void finish(Result<Response> outcome) {
    const auto self = shared_from_this();
    const auto ended = std::move(callbacks_.ended);
    close();
    ended(std::move(outcome));
  }

  EventLoop& loop_;
  std::string server_;
  CallLimits limits_;
  HttpCallbacks callbacks_;
  HttpSends sends_;
  bool gathers_ = false;

  std::unique_ptr<Stream> stream_;
  Subscription step_;  // Towards having the stream.
  Subscription total_deadline_;
  Subscription head_deadline_;
  Subscription silence_deadline_;  // At first, for connecting.
  bool closed_ = false;

  std::list<std::string> output_;
  std::list<std::string> held_;  // Until the server has agreed to take plain bytes.
  size_t output_offset_ = 0;
  std::function<void()> more_;
  bool writing_ = false;
  bool write_failed_ = false;
  bool finishing_ = false;
  bool half_closed_ = false;

  std::vector<char> buffer_ = std::vector<char>(small_read_bytes);
  std::string input_;
  HttpParser::Reads reads_ = HttpParser::Reads::reply;
  std::optional<HttpParser> parser_;
  Response response_{.status = 0};
  int interim_replies_ = 0;
  bool reading_ = false;
  bool has_head_ = false;
  bool streaming_ = false;
  bool delivering_ = false;
};

class Call final : public HttpCall {
 public:
  explicit Call(std::shared_ptr<Exchange> exchange) : exchange_(std::move(exchange)) {}
  ~Call() override { exchange_->close(); }

  void write(std::string piece, std::function<void()> more) override {
    exchange_->write(std::move(piece), std::move(more));
  }
  void finish_sending() override { exchange_->finish_sending(); }

 private:
  std::shared_ptr<Exchange> exchange_;
};

}  // namespace

Result<AsyncHttpClient> AsyncHttpClient::create(EventLoop& loop, std::string_view address,
                                                const std::optional<TlsOptions>& tls) {
  address = trim(address);
  const size_t scheme_end = address.find("://");
  const bool has_scheme = scheme_end != std::string_view::npos;
  const std::string scheme = has_scheme ? to_lower(address.substr(0, scheme_end)) : "tcp";
  const std::string_view location = has_scheme ? address.substr(scheme_end + 3) : address;
  if (scheme != "http" && scheme != "https" && scheme != "tcp" && scheme != "unix") {
    return invalid("an address starts with http://, https://, tcp:// or unix://, not with {}", quote(scheme));
  }

  const bool secure = scheme == "https" || (scheme == "tcp" && tls);
  Result<BaseUrl> url = scheme == "unix" ? parse_base_url(address)
                        : secure         ? parse_http_location(location, default_https_port)
                                         : parse_http_location(location);
  if (!url) return url.error();
  if (!secure) return AsyncHttpClient(loop, std::move(*url), nullptr);
  auto client = TlsClient::create(tls.value_or(TlsOptions{}));
  if (!client) return client.error();
  return AsyncHttpClient(loop, std::move(*url), std::move(*client));
}

Result<AsyncHttpClient> AsyncHttpClient::reach(EventLoop& loop, std::string_view location,
                                               std::shared_ptr<const TlsClient> tls) {
  Result<BaseUrl> url = parse_http_location(location);
  if (!url) return url.error();
  return AsyncHttpClient(loop, std::move(*url), std::move(tls));
}

AsyncHttpClient::AsyncHttpClient(EventLoop& loop, BaseUrl url, std::shared_ptr<const TlsClient> tls)
    : loop_(&loop), url_(std::move(url)), tls_(std::move(tls)) {}

Subscription AsyncHttpClient::send(Request request, const CallLimits& limits,
                                   std::function<void(Result<Response>)> done) const {
  const auto exchange = std::make_shared<Exchange>(
      *loop_, address(), limits, HttpCallbacks{.ended = std::move(done)}, HttpSends::nothing);
  exchange->gather_any_answer();
  exchange->start(url_, tls_, std::move(request));
  return Subscription([exchange] { exchange->close(); });
}

std::unique_ptr<HttpCall> AsyncHttpClient::open(Request request, const CallLimits& limits,
                                                HttpCallbacks callbacks, HttpSends sends) const {
  const auto exchange = std::make_shared<Exchange>(*loop_, address(), limits, std::move(callbacks), sends);
  exchange->start(url_, tls_, std::move(request));
  return std::make_unique<Call>(exchange);
}

Result<std::unique_ptr<Listener>> AsyncHttpClient::relay_from(const std::string& socket_path) const {
  return open_relay(*loop_, socket_path, url_.server, tls_);
}

std::string AsyncHttpClient::address() const {
  return tls_ ? "https://" + to_string(url_.server) + url_.prefix : to_string(url_);
}

}  // namespace berth::net
