#include "net/http_connection.hpp"

#include <algorithm>
#include <array>
#include <ctime>
#include <exception>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"

namespace berth::net {
namespace {

// Some callers finish sending and then wait for the reply, which looks just like leaving.
constexpr Duration half_close_grace = 1s;
// For a refused caller to finish sending, so that it gets to read the refusal.
constexpr Duration linger_time = 5s;

struct Refusal {
  int status;
  std::string reason;
};

Refusal body_too_large(size_t limit) {
  return {413, fmt::format("the request's body exceeds the limit of {} bytes", limit)};
}

size_t body_limit(const MessageHead& head, const HttpLimits& limits) {
  const auto own =
      limits.body_bytes_by_path.find(std::string_view(head.target).substr(0, head.target.find('?')));
  return own == limits.body_bytes_by_path.end() ? limits.body_bytes : own->second;
}

// Gives the path of a target in the form that proxies use, http://host/path.
std::string origin_form(std::string target) {
  constexpr std::string_view scheme = "http://";
  if (!target.starts_with(scheme)) return target;
  const size_t path = target.find('/', scheme.size());
  return path == std::string::npos ? "/" : target.substr(path);
}

std::optional<Refusal> check_head(const MessageHead& head, const HttpLimits& limits) {
  const Headers& headers = head.headers;
  if (!head.target.starts_with('/')) return Refusal{400, "malformed HTTP: the path must start with /"};
  if (!head.http_1_0 && !headers.contains("host")) return Refusal{400, "malformed HTTP: no Host header"};
  if (const auto coding = headers.find("transfer-encoding");
      coding != headers.end() && !equal_ignoring_case(coding->second, "chunked")) {
    return Refusal{400, "the only supported Transfer-Encoding is chunked"};
  }
  if (const auto expect = headers.find("expect");
      expect != headers.end() && !equal_ignoring_case(expect->second, "100-continue")) {
    return Refusal{417, "the only supported Expect is 100-continue"};
  }
  if (const size_t limit = body_limit(head, limits); head.content_length.value_or(0) > limit)
    return body_too_large(limit);
  return std::nullopt;
}

std::string date_header(Timestamp now) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(now);
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 64> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), "Date: %a, %d %b %Y %H:%M:%S GMT\r\n", &parts)};
}

}  // namespace

class HttpConnection::Answer final : public Responder {
 public:
  explicit Answer(HttpConnection& connection)
      : connection_(connection.weak_from_this()), exchange_(connection.exchange_) {}
  ~Answer() override { abort(); }

  void send(Response response) override {
    if (const auto connection = current()) connection->send(std::move(response));
  }
  void begin(Response head) override {
    if (const auto connection = current()) connection->begin(head);
  }
  void write(std::string piece, std::function<void()> more) override {
    if (const auto connection = current()) connection->write(std::move(piece), std::move(more));
  }
  void end() override {
    if (const auto connection = current()) connection->end();
  }
  void read(std::function<void(std::string)> received) override {
    if (const auto connection = current()) connection->await_input(std::move(received));
  }
  void abort() override {
    if (const auto connection = current()) connection->abort();
  }
  void on_abandoned(std::function<void()> callback) override {
    if (const auto connection = current()) connection->abandoned_ = std::move(callback);
  }

 private:
  std::shared_ptr<HttpConnection> current() const {
    auto connection = connection_.lock();
    return connection && connection->exchange_ == exchange_ ? connection : nullptr;
  }

  std::weak_ptr<HttpConnection> connection_;
  uint64_t exchange_;
};

HttpConnection::HttpConnection(std::shared_ptr<const HttpSite> site, std::unique_ptr<Stream> stream)
    : site_(std::move(site)), stream_(std::move(stream)) {}

void HttpConnection::serve() {
  // A new connection has no reason to be idle.
  set_deadline(site_->limits.head_time, [this] { close(); });
  read();
}

void HttpConnection::refuse(int status, std::string_view reason) {
  phase_ = Phase::closing;
  parser_.reset();
  body_ = std::string();
  set_deadline(linger_time, [this] { close(); });
  enqueue(refusal(status, reason));
  flush();
  read();
}

void HttpConnection::drop() {
  phase_ = Phase::closed;
  ++exchange_;
  deadline_ = {};
  stall_ = {};
  stream_->close();
  const auto more = std::exchange(more_, nullptr);
  const auto received = std::exchange(received_, nullptr);
  const auto abandoned = std::exchange(abandoned_, nullptr);
}

void HttpConnection::await_request() {
  phase_ = Phase::idle;
  set_deadline(site_->limits.idle_time, [this] { close(); });
  parse();
  input_ended_ ? on_end_of_input() : read();
}

void HttpConnection::read() {
  if (reading_ || input_ended_ || phase_ == Phase::closed) return;
  // Requests that are sent ahead wait in the kernel once this much is in hand.
  if (phase_ != Phase::closing && input_.size() > site_->limits.head_bytes) return;

  const size_t size = phase_ == Phase::body || upgraded_ ? large_read_bytes : small_read_bytes;
  if (buffer_.size() != size && (phase_ != Phase::closing || buffer_.empty()))
    buffer_ = std::vector<char>(size);
  reading_ = true;
  stream_->read_some(buffer_, std::bind_front(&HttpConnection::on_read, shared_from_this()));
}

void HttpConnection::on_read(std::error_code error, size_t bytes) {
  reading_ = false;
  if (phase_ == Phase::closed) return;
  if (error) return close();
  if (bytes == 0) return on_end_of_input();

  if (phase_ == Phase::closing) {
    buffer_.resize(large_read_bytes);
  } else {
    input_.append(buffer_.data(), bytes);
    upgraded_ ? offer_input() : parse();
  }
  read();
}

void HttpConnection::on_end_of_input() {
  input_ended_ = true;
  switch (phase_) {
    case Phase::idle:
      return close();
    case Phase::head:
    case Phase::body:
      return refuse(400, "malformed HTTP: the request is incomplete");
    case Phase::awaiting:
    case Phase::streaming:
      return set_deadline(half_close_grace, [this] { close(); });
    case Phase::closing:
      if (!writing_) close();
      return;
    case Phase::replied:
    case Phase::closed:
      return;
  }
}

void HttpConnection::parse() {
  const HttpLimits& limits = site_->limits;
  if (phase_ == Phase::idle) {
    // Some callers follow a body with an empty line.
    input_.erase(0, input_.find_first_not_of("\r\n"));
    if (input_.empty()) return;
    phase_ = Phase::head;
    parser_.emplace(HttpParser::Reads::request, limits.head_bytes);
    set_deadline(limits.head_time, [this] { refuse(408, "the request's headers took too long to arrive"); });
  }

  if (phase_ == Phase::head) {
    if (const Status status = parser_->consume(input_, body_); !status) {
      return refuse(status.error().kind == ErrorKind::too_large ? 431 : 400, status.error().message);
    }
    if (!parser_->has_head() || !admit_head()) return;
  }

  if (phase_ != Phase::body) return;
  if (const Status status = parser_->consume(input_, body_); !status)
    return refuse(400, status.error().message);
  if (const size_t limit = body_limit(parser_->head(), limits); body_.size() > limit) {
    const Refusal too_large = body_too_large(limit);
    return refuse(too_large.status, too_large.reason);
  }
  if (parser_->is_done()) dispatch();
}

bool HttpConnection::admit_head() {
  MessageHead& head = parser_->head();
  head.target = origin_form(std::move(head.target));
  if (const auto problem = check_head(head, site_->limits)) {
    refuse(problem->status, problem->reason);
    return false;
  }

  phase_ = Phase::body;
  if (parser_->is_done()) return true;
  body_.reserve(head.content_length.value_or(0));
  set_deadline(site_->limits.body_time,
               [this] { refuse(408, "the request's body took too long to arrive"); });
  if (head.headers.contains("expect") && !head.http_1_0) {
    enqueue("HTTP/1.1 100 Continue\r\n\r\n");
    flush();
  }
  return true;
}

void HttpConnection::dispatch() {
  MessageHead head = std::move(parser_->head());
  parser_.reset();
  input_.shrink_to_fit();
  phase_ = Phase::awaiting;
  deadline_ = {};
  head_only_ = head.method == "HEAD";
  http_1_0_ = head.http_1_0;
  keep_alive_ = head.keep_alive;

  // The query may hold secrets.
  const std::string path = head.target.substr(0, head.target.find('?'));
  Request request{head_only_ ? "GET" : head.method,
                  std::move(head.target),
                  std::move(head.headers),
                  std::exchange(body_, {}),
                  true,
                  peer_host()};
  const auto answer = std::make_shared<Answer>(*this);
  try {
    site_->handler(std::move(request), answer);
  } catch (const std::exception& problem) {
    log::error("internal error in {} {}: {}", head.method, quote(path), problem.what());
    answer->send(error_response(failure("internal error; the agent's log has the cause")));
  }
}

void HttpConnection::send(Response response) {
  // A stream that has begun has no way left to report a failure but to break off.
  if (phase_ != Phase::awaiting) return abort();

  const bool bodiless = response.status == 204 || response.status == 304;
  std::string head = start_head(response);
  if (!bodiless) head += fmt::format("Content-Length: {}\r\n", response.body.size());
  enqueue(head + "\r\n");
  if (!bodiless && !head_only_) enqueue(std::move(response.body));
  end_exchange();
  flush();
}

void HttpConnection::begin(const Response& head) {
  if (phase_ != Phase::awaiting) return abort();
  phase_ = Phase::streaming;
  // HTTP/1.0 has no chunks: there, closing marks the end.
  upgraded_ = head.status == 101;
  if (!is_chunked()) keep_alive_ = false;
  enqueue(start_head(head) + (is_chunked() ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n"));
  flush();
}

void HttpConnection::write(std::string piece, std::function<void()> more) {
  if (phase_ != Phase::streaming) return abort();
  more_ = std::move(more);
  // An empty chunk would end the stream.
  if (!piece.empty() && !head_only_) {
    if (is_chunked()) enqueue(fmt::format("{:x}\r\n", piece.size()));
    enqueue(std::move(piece));
    if (is_chunked()) enqueue("\r\n");
  }
  flush();
}

void HttpConnection::end() {
  if (phase_ != Phase::streaming) return abort();
  if (is_chunked() && !head_only_) enqueue("0\r\n\r\n");
  end_exchange();
  flush();
}

void HttpConnection::abort() {
  end_exchange();
  // With chunks the missing last one tells, and what was sent still arrives.
  if (http_1_0_) stream_->break_off();
  close();
}

void HttpConnection::await_input(std::function<void(std::string)> received) {
  if (!upgraded_) return abort();
  received_ = std::move(received);
  if (input_.empty()) return;
  site_->executor.post([weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->offer_input();
  });
}

void HttpConnection::offer_input() {
  if (!received_ || input_.empty()) return;
  std::exchange(received_, nullptr)(std::exchange(input_, {}));
  read();
}

std::string HttpConnection::start_head(const Response& response) const {
  std::string head = reply_head(response.status, response.headers);
  head += date_header(site_->executor.wall_time());
  if (upgraded_) return head + "Connection: Upgrade\r\n";
  if (!keep_alive_) head += "Connection: close\r\n";
  if (keep_alive_ && http_1_0_) head += "Connection: keep-alive\r\n";
  return head;
}

void HttpConnection::end_exchange() {
  phase_ = Phase::replied;
  ++exchange_;
  deadline_ = {};
  if (!more_ && !received_ && !abandoned_) return;
  // These may own the very object that is calling us, so they go later.
  site_->executor.post([more = std::exchange(more_, nullptr), received = std::exchange(received_, nullptr),
                        owner = std::exchange(abandoned_, nullptr)] {});
}

void HttpConnection::enqueue(std::string bytes) {
  if (!bytes.empty()) output_.push_back(std::move(bytes));
}

// With nothing queued this is a write of no bytes, which still leads to on_drained().
void HttpConnection::flush() {
  if (writing_) return;
  Stream::Pieces pieces;
  std::copy_n(output_.begin(), std::min(output_.size(), pieces.size()), pieces.begin());
  pieces.front().remove_prefix(output_offset_);
  writing_ = true;
  stall_ = site_->executor.after(site_->limits.stall_time, [self = shared_from_this()] {
    self->stream_->break_off();
    self->close();
  });
  stream_->write_some(pieces, std::bind_front(&HttpConnection::on_written, shared_from_this()));
}

void HttpConnection::on_written(std::error_code error, size_t bytes) {
  writing_ = false;
  stall_ = {};
  if (phase_ == Phase::closed) return;
  if (error) return close();

  output_offset_ += bytes;
  while (!output_.empty() && output_offset_ >= output_.front().size()) {
    output_offset_ -= output_.front().size();
    output_.pop_front();
  }
  output_.empty() ? on_drained() : flush();
}

void HttpConnection::on_drained() {
  if (phase_ == Phase::streaming && head_only_) {
    // The caller has all that it asked for, so to the handler it has gone.
    const auto abandoned = std::exchange(abandoned_, nullptr);
    end_exchange();
    if (abandoned) abandoned();
  }

  if (phase_ == Phase::streaming) {
    // A caller that takes more after it has finished sending is still there.
    if (input_ended_ && more_ && !upgraded_) on_end_of_input();
    if (more_) std::exchange(more_, nullptr)();
  } else if (phase_ == Phase::replied && keep_alive_) {
    await_request();
  } else if (phase_ == Phase::replied || phase_ == Phase::closing) {
    linger();
  }
}

void HttpConnection::linger() {
  if (input_ended_) return close();
  phase_ = Phase::closing;
  stream_->finish_sending();
  // The caller of a two-way exchange may go on sending for as long as it takes to read the end.
  set_deadline(upgraded_ ? site_->limits.stall_time : linger_time, [this] { close(); });
  read();
}

void HttpConnection::close() {
  if (phase_ == Phase::closed) return;
  const auto abandoned = std::exchange(abandoned_, nullptr);
  drop();
  site_->closed(*this);
  if (abandoned) abandoned();
}

void HttpConnection::set_deadline(Duration delay, std::function<void()> expired) {
  deadline_ =
      site_->executor.after(delay, [self = shared_from_this(), expired = std::move(expired)] { expired(); });
}

}  // namespace berth::net
