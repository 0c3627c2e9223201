#include "probes/http_probe.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.hpp"
#include "net/http_syntax.hpp"
#include "probes/http_question.hpp"

namespace berth::probes {
namespace {

using client::CheckOutcome;

constexpr int max_redirects = 10;
constexpr size_t max_head_bytes = size_t{64} << 10;
constexpr int first_failing_status = 400;

// The status decides. The body is read to explain a failure, and so that the server is not cut short.
constexpr size_t max_body_bytes = size_t{64} << 10;
constexpr Duration patience_for_body = 250ms;

struct Answer {
  int status = 0;
  std::string location;
  std::string body;
};

// Removes the first line of a head, and gives it in the form that the parser insists on. Servers written in
// a few lines of shell end theirs with a bare line feed, or leave the reason out of the status line.
std::optional<std::string> take_head_line(std::string& bytes) {
  const size_t end = bytes.find('\n');
  if (end == std::string::npos && bytes.size() <= max_head_bytes) return std::nullopt;
  std::string line = bytes.substr(0, end);
  bytes.erase(0, line.size() + 1);
  if (line.ends_with('\r')) line.pop_back();
  if (line.starts_with("HTTP/") && std::ranges::count(line, ' ') == 1) line += ' ';
  return line + "\r\n";
}

// One request and its answer. The stream's operations keep it alive, since they use its buffers.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  using Done = std::function<void(Result<Answer>)>;

  Exchange(Executor& executor, std::unique_ptr<net::Stream> stream, std::string request, Done done)
      : executor_(executor),
        stream_(std::move(stream)),
        request_(std::move(request)),
        done_(std::move(done)) {
    expect_head();
  }

  void start() {
    write(request_);
    read();
  }

  void close() {
    done_ = nullptr;
    patience_ = {};
    stream_->close();
  }

 private:
  void expect_head() {
    using Reads = net::HttpParser::Reads;
    parser_.emplace(request_.starts_with("HEAD ") ? Reads::reply_to_head : Reads::reply, max_head_bytes);
  }

  // A failure is left for the read to report: the server may have answered before it closed.
  void write(std::string_view rest) {
    stream_->write_some({rest}, [self = shared_from_this(), rest](std::error_code error, size_t bytes) {
      if (!error && self->done_ && bytes < rest.size()) self->write(rest.substr(bytes));
    });
  }

  void read() { stream_->read_some(buffer_, std::bind_front(&Exchange::on_read, shared_from_this())); }

  void on_read(std::error_code error, size_t bytes) {
    if (!done_) return;
    if (error || bytes == 0) {
      return finish(
          failure("no answer: {}", error ? to_lower(error.message()) : "the connection was closed"));
    }
    input_.append(buffer_.data(), bytes);
    if (const Status parsed = parse(); !parsed) return finish(parsed);
    parser_->is_done() || answer_.body.size() >= max_body_bytes ? finish({}) : read();
  }

  Status parse() {
    while (answer_.status == 0) {
      const std::optional<std::string> line = take_head_line(input_);
      if (!line) return {};
      head_ += *line;
      if (Status status = parser_->consume(head_, answer_.body); !status) return status;
      if (!parser_->has_head()) continue;
      net::MessageHead& head = parser_->head();
      if (head.status / 100 == 1) {
        expect_head();
        continue;
      }
      if (head.status == 0) return invalid("malformed HTTP: the status is 0");
      answer_ = {head.status, head.headers["location"]};
      patience_ = executor_.after(patience_for_body, [self = shared_from_this()] { self->finish({}); });
    }
    return parser_->consume(input_, answer_.body);
  }

  // A fault after the status has come does not count.
  void finish(const Status& status) {
    const auto self = shared_from_this();
    const Done done = std::move(done_);
    close();
    answer_.status != 0 ? done(std::move(answer_)) : done(status.error());
  }

  Executor& executor_;
  std::unique_ptr<net::Stream> stream_;
  std::string request_;
  Done done_;
  std::array<char, 4096> buffer_{};
  std::string input_;
  std::string head_;  // The lines that the parser has not taken yet.
  std::optional<net::HttpParser> parser_;
  Answer answer_;
  Subscription patience_;
};

CheckOutcome outcome_of(const Answer& answer) {
  if (answer.status < first_failing_status) return {client::CheckStatus::passing, "http ok"};
  return {client::CheckStatus::critical,
          fmt::format("status {}{}{}", answer.status, answer.body.empty() ? "" : ": ", answer.body)};
}

class HttpProbe {
 public:
  HttpProbe(Dialer& dialer, HttpQuestion question, std::function<void(CheckOutcome)> done)
      : dialer_(dialer), question_(std::move(question)), done_(std::move(done)) {
    connect();
  }

 private:
  void connect() { step_ = dialer_.dial(question_.target, std::bind_front(&HttpProbe::ask, this)); }

  void ask(Result<std::unique_ptr<net::Stream>> stream) {
    if (!stream) return finish(failed(stream.error()));
    Result<std::string> request = request_of(question_);
    if (!request) return finish(failed(request.error()));
    const auto exchange = std::make_shared<Exchange>(dialer_.loop(), *std::move(stream), *std::move(request),
                                                     std::bind_front(&HttpProbe::on_answer, this));
    step_ = Subscription([exchange] { exchange->close(); });
    exchange->start();
  }

  void on_answer(const Result<Answer>& answer) {
    if (!answer) return finish(failed(answer.error().within(to_string(question_.target.server))));
    status_ = answer->status;
    if (!is_redirect(status_) || answer->location.empty()) return finish(outcome_of(*answer));
    if (++redirects_ > max_redirects) return finish(failed(failure("more than {} redirects", max_redirects)));
    Result<HttpQuestion> next = redirected(question_, status_, answer->location);
    if (!next) return finish(failed(next.error()));
    question_ = *std::move(next);
    connect();
  }

  void finish(CheckOutcome outcome) {
    outcome.status_code = status_;
    std::exchange(done_, nullptr)(std::move(outcome));
  }

  Dialer& dialer_;
  HttpQuestion question_;
  std::function<void(CheckOutcome)> done_;
  int redirects_ = 0;
  int status_ = 0;  // Of the latest answer.
  Subscription step_;
};

}  // namespace

Subscription probe_http(Dialer& dialer, const client::OfferedCheck& check,
                        std::function<void(CheckOutcome)> done) {
  auto probe = std::make_shared<HttpProbe>(dialer, first_question(check), std::move(done));
  return Subscription([probe]() mutable { probe.reset(); });
}

}  // namespace berth::probes
