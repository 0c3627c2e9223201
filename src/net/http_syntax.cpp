#include "net/http_syntax.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <exception>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include "base/base64.hpp"
#include "base/text.hpp"

namespace berth::net {

namespace beast = boost::beast;
namespace http = beast::http;

// Hides that Beast reads requests and replies with different types.
class HttpParser::Engine {
 public:
  virtual ~Engine() = default;
  virtual size_t parse(std::string_view input, std::string& body, beast::error_code& error) = 0;
  virtual void parse_end() = 0;

  MessageHead head;
  bool has_head = false;
  bool finished = false;
};

namespace {

template <bool IsRequest>
class BeastEngine final : public HttpParser::Engine, private http::basic_parser<IsRequest> {
 public:
  explicit BeastEngine(bool bodiless) {
    // The callers count bytes themselves, over the whole head and over all chunks.
    this->header_limit(UINT32_MAX);
    this->body_limit(boost::none);
    this->skip(bodiless);
  }

  size_t parse(std::string_view input, std::string& body, beast::error_code& error) override {
    body_ = &body;
    return this->put(boost::asio::const_buffer(input.data(), input.size()), error);
  }

  void parse_end() override {
    beast::error_code ignored;
    if (has_head && !finished) this->put_eof(ignored);
  }

 private:
  using Text = beast::string_view;
  using Code = beast::error_code;

  void on_request_impl(http::verb, Text method, Text target, int version, Code&) override {
    head.method = method;
    head.target = target;
    head.http_1_0 = version == 10;
  }

  void on_response_impl(int status, Text, int version, Code&) override {
    head.status = status;
    head.http_1_0 = version == 10;
  }

  void on_field_impl(http::field, Text name, Text value, Code&) override {
    if (has_head) return;  // A trailer must not pass for a header.
    const auto [entry, is_new] = head.headers.try_emplace(to_lower(name));
    if (!is_new) entry->second += ", ";
    entry->second += value;
  }

  void on_header_impl(Code&) override {
    has_head = true;
    head.keep_alive = this->keep_alive();
    if (const auto length = this->content_length()) head.content_length = *length;
  }

  size_t on_body_impl(Text piece, Code&) override {
    body_->append(piece);
    return piece.size();
  }

  size_t on_chunk_body_impl(uint64_t, Text piece, Code& error) override { return on_body_impl(piece, error); }
  void on_body_init_impl(const boost::optional<uint64_t>&, Code&) override {}
  void on_chunk_header_impl(uint64_t, Text, Code&) override {}
  void on_finish_impl(Code&) override { finished = true; }

  std::string* body_ = nullptr;
};

std::unique_ptr<HttpParser::Engine> make_engine(HttpParser::Reads reads) {
  if (reads == HttpParser::Reads::request) return std::make_unique<BeastEngine<true>>(false);
  return std::make_unique<BeastEngine<false>>(reads == HttpParser::Reads::reply_to_head);
}

// The number of bytes taken, which is 0 if more are needed.
Result<size_t> parse_step(HttpParser::Engine& engine, std::string_view input, std::string& body) {
  try {
    beast::error_code error;
    const size_t taken = engine.parse(input, body, error);
    if (error && error != http::error::need_more) return invalid("malformed HTTP: {}", error.message());
    return taken;
  } catch (const std::exception& problem) {
    return invalid("malformed HTTP: {}", problem.what());
  }
}

bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '_' || c == '.';
  });
}

bool is_framing_header(std::string_view name) {
  constexpr std::array<std::string_view, 3> names{"connection", "content-length", "transfer-encoding"};
  return std::ranges::any_of(names, [&](std::string_view known) { return equal_ignoring_case(name, known); });
}

bool fits_request_line(std::string_view text) {
  return !text.empty() && std::ranges::none_of(text, [](unsigned char c) { return c <= ' ' || c == 0x7f; });
}

bool has_header(const Request& request, std::string_view name) {
  return std::ranges::any_of(request.headers,
                             [&](const auto& header) { return equal_ignoring_case(header.first, name); });
}

}  // namespace

HttpParser::HttpParser(Reads reads, size_t head_limit)
    : engine_(make_engine(reads)), head_limit_(head_limit) {}

HttpParser::~HttpParser() = default;

Status HttpParser::consume(std::string& input, std::string& body) {
  const bool in_head = !has_head();
  size_t taken = 0;
  while (taken < input.size() && !is_done() && !(in_head && has_head())) {
    const Result<size_t> step = parse_step(*engine_, std::string_view(input).substr(taken), body);
    if (!step) return step.error();
    if (*step == 0) break;
    taken += *step;
  }
  input.erase(0, taken);

  if (in_head) {
    head_bytes_ += taken;
    if (head_bytes_ + (has_head() ? 0 : input.size()) > head_limit_) {
      return make_error(ErrorKind::too_large, "the first line and the headers exceed the limit of {} bytes",
                        head_limit_);
    }
  } else if (!is_done() && input.size() > head_limit_) {
    return invalid("malformed HTTP: a chunk's size line or trailer exceeds {} bytes", head_limit_);
  }
  return {};
}

bool HttpParser::finish() {
  engine_->parse_end();
  return is_done();
}

bool HttpParser::has_head() const {
  return engine_->has_head;
}

bool HttpParser::is_done() const {
  return engine_->finished;
}

MessageHead& HttpParser::head() {
  return engine_->head;
}

Result<std::string> request_head(const BaseUrl& url, const Request& request) {
  const std::string target = url.prefix + request.target;
  if (!fits_request_line(request.method) || !fits_request_line(target)) {
    return invalid("{} is not a valid request", quote(request.method + ' ' + target));
  }
  std::string head = fmt::format("{} {} HTTP/1.1\r\n", request.method, target);
  if (!has_header(request, "host")) {
    head += fmt::format("Host: {}\r\n", url.socket_path.empty() ? to_string(url.server) : "localhost");
  }
  if (!url.credentials.empty() && !has_header(request, "authorization")) {
    head += fmt::format("Authorization: Basic {}\r\n", base64_encode(url.credentials));
  }
  append_headers(head, request.headers);
  return head;
}

std::string length_header(const Request& request) {
  if (request.body.empty() && request.method != "PUT" && request.method != "POST") return "";
  return fmt::format("Content-Length: {}\r\n", request.body.size());
}

std::string reply_head(int status, const Headers& headers) {
  const std::string_view reason = http::obsolete_reason(static_cast<http::status>(status));
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n", status, reason);
  append_headers(head, headers);
  // A reply that another agent made has it already.
  if (!headers.contains("X-Content-Type-Options")) head += "X-Content-Type-Options: nosniff\r\n";
  return head;
}

void append_headers(std::string& head, const Headers& headers) {
  for (const auto& [name, value] : headers) {
    if (!is_token(name) || is_framing_header(name)) continue;
    head += name;
    head += ": ";
    for (const char c : value) {
      head += std::iscntrl(static_cast<unsigned char>(c)) != 0 ? ' ' : c;
    }
    head += "\r\n";
  }
}

std::string refusal(int status, std::string_view reason) {
  return fmt::format("{}Connection: close\r\nContent-Length: {}\r\n\r\n{}",
                     reply_head(status, {{"Content-Type", "text/plain; charset=utf-8"}}), reason.size(),
                     reason);
}

}  // namespace berth::net
