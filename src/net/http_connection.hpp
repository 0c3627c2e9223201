#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "net/http_server.hpp"
#include "net/http_syntax.hpp"
#include "net/stream.hpp"
#include "runtime/executor.hpp"

namespace berth::net {

class HttpConnection;

// What the connections of one listener share.
struct HttpSite {
  Executor& executor;
  Handler handler;
  HttpLimits limits;
  std::function<void(HttpConnection&)> closed;
};

// The server's side of one connection: it reads a request, waits for the handler, writes the reply,
// and starts again. A read is under way throughout, which is how a caller's departure is noticed.
class HttpConnection : public std::enable_shared_from_this<HttpConnection> {
 public:
  HttpConnection(std::shared_ptr<const HttpSite> site, std::unique_ptr<Stream> stream);

  void serve();
  // Sends an error and closes.
  void refuse(int status, std::string_view reason);
  // Closes without running any callback of the handler's.
  void drop();

  const std::string& peer_host() const { return stream_->peer().host; }

 private:
  class Answer;

  enum class Phase {
    idle,
    head,
    body,
    awaiting,   // The handler has the request.
    streaming,  // Between begin() and end().
    replied,    // The whole reply is queued.
    closing,    // Input is read and discarded, since unread input would reset the connection.
    closed,
  };

  // Reading.
  void await_request();
  void read();
  void on_read(std::error_code error, size_t bytes);
  void on_end_of_input();
  void parse();
  bool admit_head();
  void dispatch();

  // The handler's side.
  void send(Response response);
  void begin(const Response& head);
  void write(std::string piece, std::function<void()> more);
  void end();
  void abort();
  void await_input(std::function<void(std::string)> received);
  void offer_input();
  bool is_chunked() const { return !http_1_0_ && !upgraded_; }
  std::string start_head(const Response& response) const;
  void end_exchange();

  // Writing.
  void enqueue(std::string bytes);
  void flush();
  void on_written(std::error_code error, size_t bytes);
  void on_drained();

  void linger();
  void close();
  void set_deadline(Duration delay, std::function<void()> expired);

  std::shared_ptr<const HttpSite> site_;
  std::unique_ptr<Stream> stream_;
  Phase phase_ = Phase::idle;
  Subscription deadline_;

  std::vector<char> buffer_;
  std::string input_;
  std::optional<HttpParser> parser_;
  std::string body_;
  bool reading_ = false;
  bool input_ended_ = false;

  uint64_t exchange_ = 0;  // Tells the present request's Answer from earlier ones.
  bool head_only_ = false;
  bool http_1_0_ = false;
  bool keep_alive_ = false;
  bool upgraded_ = false;  // Plain bytes go both ways from here on.
  std::function<void()> more_;
  std::function<void(std::string)> received_;
  std::function<void()> abandoned_;

  std::list<std::string> output_;
  size_t output_offset_ = 0;
  bool writing_ = false;
  Subscription stall_;
};

}  // namespace berth::net
