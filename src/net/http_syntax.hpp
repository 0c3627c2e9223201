#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "net/base_url.hpp"
#include "runtime/exchange.hpp"

// Reading and writing HTTP/1.1 messages, with no I/O.
namespace berth::net {

inline constexpr size_t max_reply_head_bytes = size_t{256} << 10;
inline constexpr int max_interim_replies = 8;
// Thousands of idle streams and blocking queries each hold the small one.
inline constexpr size_t small_read_bytes = 1024;
inline constexpr size_t large_read_bytes = size_t{64} << 10;

struct MessageHead {
  std::string method;  // Of a request.
  std::string target;  // Of a request.
  int status = 0;      // Of a reply.
  bool http_1_0 = false;
  Headers headers;  // Names in lower case; a repeated header's values are joined by commas.
  std::optional<uint64_t> content_length;
  bool keep_alive = false;
};

// Reads one message from bytes that arrive in any pieces.
class HttpParser {
 public:
  enum class Reads { request, reply, reply_to_head };

  HttpParser(Reads reads, size_t head_limit);
  ~HttpParser();

  // Takes what it can from the front of `input`, and appends the body's bytes to `body`.
  // It pauses after the head. The error is of kind `too_large` if the head passes its limit.
  Status consume(std::string& input, std::string& body);
  // The input has ended. True if that leaves a whole message.
  bool finish();

  bool has_head() const;
  bool is_done() const;
  MessageHead& head();

  class Engine;

 private:
  std::unique_ptr<Engine> engine_;
  size_t head_limit_;
  size_t head_bytes_ = 0;
};

// The request line and the headers, but for those that frame the message and the empty line.
Result<std::string> request_head(const BaseUrl& url, const Request& request);
// The Content-Length line, or "" if the request needs none.
std::string length_header(const Request& request);

// "HTTP/1.1 200 OK" and the headers, without the empty line that ends them.
std::string reply_head(int status, const Headers& headers);

// Leaves out the headers that frame a message, which are the sender's to write. No name or value
// can start a line of its own.
void append_headers(std::string& head, const Headers& headers);

// A whole reply that tells the caller why its connection is about to be closed.
std::string refusal(int status, std::string_view reason);

}  // namespace berth::net
