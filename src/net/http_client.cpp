#include "net/http_client.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "net/base_url.hpp"
#include "net/blocking_socket.hpp"
#include "net/http_syntax.hpp"
#include "net/tls.hpp"

namespace berth::net {
namespace {

Instant from_now(Duration length) {
  return saturating_add<Instant>(std::chrono::steady_clock::now(), length);
}

Result<std::vector<SocketAddress>> addresses_of(const BaseUrl& url) {
  if (url.socket_path.empty()) return resolve(url.server);
  const Result<SocketAddress> address = unix_address(url.socket_path);
  if (!address) return address.error();
  return std::vector{*address};
}

// One request and its reply, on an open connection.
class Transaction {
 public:
  Transaction(BlockingSocket& socket, const HttpClientOptions& options, Instant deadline)
      : socket_(socket), options_(options), deadline_(deadline) {}

  Result<Response> run(std::string_view head, const Request& request, const HttpClient::Sink& sink) {
    if (const Status sent = send(head, request.body); !sent) return sent.error();
    if (const Status read = read_final_head(request.method == "HEAD"); !read) return read.error();

    Response response{parser_->head().status, std::move(parser_->head().headers), ""};
    const bool streamed = sink && response.status / 100 == 2;
    if (const Status read = streamed ? stream_body(sink) : gather_body(response.body); !read) {
      return read.error();
    }
    return response;
  }

  bool leaves_connection_usable() {
    return sent_all_ && parser_ && parser_->is_done() && parser_->head().keep_alive && input_.empty();
  }

  // What one sees when the server closes an idle connection just as it is used again.
  bool was_closed_unanswered() const { return !heard_anything_ && !socket_.is_quiet(); }

 private:
  Instant next_deadline() const { return std::min(deadline_, from_now(options_.silence_time)); }

  // Stops early if the server answers first, as it does to a body that is too large.
  Status send(std::string_view head, std::string_view body) {
    while (!head.empty() || !body.empty()) {
      const Result<size_t> sent = socket_.write_some(head, body, next_deadline());
      if (!sent) return sent.error().within("cannot send the request");
      if (*sent == 0) return {};
      const size_t of_head = std::min(*sent, head.size());
      head.remove_prefix(of_head);
      body.remove_prefix(*sent - of_head);
    }
    sent_all_ = true;
    return {};
  }

  Status read_final_head(bool bodiless) {
    for (int replies = 0; replies <= max_interim_replies; ++replies) {
      parser_.emplace(bodiless ? HttpParser::Reads::reply_to_head : HttpParser::Reads::reply,
                      max_reply_head_bytes);
      std::string no_body;
      Status status = parser_->consume(input_, no_body);
      while (status && !parser_->has_head()) {
        status = read_more(no_body);
      }
      if (!status || parser_->head().status / 100 != 1) return status;
    }
    return failure("the server sends only interim replies");
  }

  Status gather_body(std::string& body) {
    const uint64_t announced = parser_->is_done() ? 0 : parser_->head().content_length.value_or(0);
    if (announced > options_.body_bytes) return too_large();
    body.reserve(announced);
    Status status = parser_->consume(input_, body);
    while (status && !parser_->is_done() && body.size() <= options_.body_bytes) {
      status = read_more(body);
    }
    return body.size() > options_.body_bytes ? too_large() : status;
  }

  Status stream_body(const HttpClient::Sink& sink) {
    std::string piece;
    Status status = parser_->consume(input_, piece);
    while (piece.empty() || sink(piece)) {
      if (!status || parser_->is_done()) return status;
      piece.clear();
      status = read_more(piece);
    }
    return {};
  }

  Status read_more(std::string& body) {
    const std::string_view context = heard_anything_ ? "the reply was cut off" : "no reply";
    const Result<bool> open = socket_.read_some(input_, next_deadline());
    if (!open) return open.error().within(context);
    if (*open) {
      heard_anything_ = true;
      return parser_->consume(input_, body);
    }
    if (parser_->finish()) return {};
    return Error{ErrorKind::unavailable, "the server closed the connection"}.within(context);
  }

  Status too_large() const {
    return make_error(ErrorKind::too_large, "the reply exceeds the limit of {} bytes", options_.body_bytes);
  }

  BlockingSocket& socket_;
  const HttpClientOptions& options_;
  Instant deadline_;
  std::optional<HttpParser> parser_;
  std::string input_;
  bool sent_all_ = false;
  bool heard_anything_ = false;
};

}  // namespace

class HttpClient::Session {
 public:
  Session(BaseUrl url, HttpClientOptions options, std::shared_ptr<const TlsClient> tls)
      : url_(std::move(url)), options_(options), tls_(std::move(tls)) {}

  Result<Response> exchange(const Request& request, const Sink& sink) {
    const Result<std::string> start = request_head(url_, request);
    if (!start) return start.error();
    const std::string head = *start + length_header(request) + "\r\n";
    const Instant deadline = from_now(options_.total_time);
    // Only a read may be sent twice.
    const bool repeatable = request.method == "GET" || request.method == "HEAD";

    while (true) {
      const bool reused = idle_ && idle_->is_quiet();
      Result<BlockingSocket> socket = reused ? Result<BlockingSocket>(std::move(*idle_)) : connect(deadline);
      idle_.reset();
      if (!socket) return socket.error().within("cannot connect to " + to_string(url_));

      Transaction transaction(*socket, options_, deadline);
      Result<Response> response = transaction.run(head, request, sink);
      if (response) {
        if (transaction.leaves_connection_usable()) idle_ = std::move(*socket);
        return response;
      }
      if (!(reused && repeatable && transaction.was_closed_unanswered())) {
        return response.error().within(to_string(url_));
      }
    }
  }

 private:
  Result<BlockingSocket> connect(Instant deadline) const {
    const auto addresses = addresses_of(url_);
    if (!addresses) return addresses.error();
    deadline = std::min(deadline, from_now(options_.connect_time));
    Result<BlockingSocket> socket = BlockingSocket::connect(*addresses, deadline);
    if (!socket || !tls_) return socket;
    if (const Status secured = socket->secure(*tls_, url_.server.host, deadline); !secured)
      return secured.error();
    return socket;
  }

  BaseUrl url_;
  HttpClientOptions options_;
  std::shared_ptr<const TlsClient> tls_;
  std::optional<BlockingSocket> idle_;
};

Result<HttpClient> HttpClient::create(std::string_view address, HttpClientOptions options) {
  return create(address, options, TlsOptions());
}

Result<HttpClient> HttpClient::create(std::string_view address, HttpClientOptions options,
                                      const TlsOptions& tls) {
  Result<BaseUrl> url = parse_base_url(address);
  if (!url) return url.error();
  if (!url->secure) return HttpClient(std::make_unique<Session>(std::move(*url), options, nullptr));
  Result<std::shared_ptr<const TlsClient>> client = TlsClient::create(tls);
  if (!client) return client.error();
  return HttpClient(std::make_unique<Session>(std::move(*url), options, std::move(*client)));
}

HttpClient::HttpClient(std::unique_ptr<Session> session) : session_(std::move(session)) {}
HttpClient::HttpClient(HttpClient&& other) noexcept = default;
HttpClient& HttpClient::operator=(HttpClient&& other) noexcept = default;
HttpClient::~HttpClient() = default;

Result<Response> HttpClient::send(const Request& request) {
  return session_->exchange(request, nullptr);
}

Result<Response> HttpClient::stream(const Request& request, const Sink& sink) {
  return session_->exchange(request, sink);
}

}  // namespace berth::net
